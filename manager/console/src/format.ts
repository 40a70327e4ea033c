// Times, amounts and counts, for people.

/** As kubectl's column AGE, such as 45s, 2m30s, 17m, 5h10m or 3d. */
export function duration(seconds: number): string {
  const s = Math.max(0, Math.floor(seconds));
  const two = (big: number, unit: string, small: number, smaller: string) =>
    `${Math.floor(big)}${unit}${Math.floor(small) > 0 ? `${Math.floor(small)}${smaller}` : ""}`;
  if (s < 120) return `${s}s`;
  if (s < 3 * 3600) return two(s / 60, "m", s < 600 ? s % 60 : 0, "s");
  if (s < 48 * 3600) return two(s / 3600, "h", s < 8 * 3600 ? (s / 60) % 60 : 0, "m");
  return two(s / 86400, "d", s < 8 * 86400 ? (s / 3600) % 24 : 0, "h");
}

const plain = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const large = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export function number(value: number): string {
  return (value < 0.1 ? small : value >= 1000 ? large : plain).format(value);
}

export const count = (n: number, noun: string) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export function amount(value: number, resource: string): string {
  if (!/memory|storage|^hugepages-/.test(resource) || value < 1024) return number(value);
  const power = Math.min(5, Math.floor(Math.log2(value) / 10));
  return `${number(value / 1024 ** power)}${"KMGTP"[power - 1]}i`;
}

export const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** Accelerators first, since they are what is scarce. */
export function byResource(a: string, b: string): number {
  return Number(b.includes("/")) - Number(a.includes("/")) || a.localeCompare(b);
}
