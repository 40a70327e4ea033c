import { ChevronDown } from "lucide-react";

interface Props {
  label: string;
  value: string;
  /** Values, or values with their names. */
  options: readonly (string | readonly [string, string])[];
  onChange: (value: string) => void;
}

export function Select({ label, value, options, onChange }: Props) {
  const named = options.map((each) => (typeof each === "string" ? [each, each] : each));
  // An address may name something that has gone since.
  if (!named.some(([each]) => each === value)) named.push([value, value]);
  return (
    <label className="select">
      <span aria-hidden>{label}</span>
      <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value)}>
        {named.map(([each, name]) => (
          <option key={each} value={each}>
            {name}
          </option>
        ))}
      </select>
      <ChevronDown size={14} />
    </label>
  );
}
