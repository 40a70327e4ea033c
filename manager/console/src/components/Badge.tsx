export type Tone = "good" | "busy" | "warning" | "bad" | "neutral";

const WORDS: Record<Tone, string[]> = {
  good: ["Succeeded", "Connected", "Active", "admitted", "WithinBudget"],
  busy: ["Running", "Starting", "Admitted"],
  warning: [
    "Pending",
    "Offered",
    "Stopping",
    "Stopped",
    "Evicted",
    "Cordoned",
    "Draining",
    "Drained",
    "Nearing",
    "full",
  ],
  bad: [
    "Failed",
    "Rejected",
    "WorkerLost",
    "Disconnected",
    "Inactive",
    "Exhausted",
    "InvalidBudget",
    "rejected",
    "unreachable",
  ],
  neutral: [],
};

export function toneOf(state: string): Tone {
  return (Object.keys(WORDS) as Tone[]).find((tone) => WORDS[tone].includes(state)) ?? "neutral";
}

export function Badge({ children, tone }: { children: string; tone?: Tone }) {
  return <span className={`badge ${tone ?? toneOf(children)}`}>{children}</span>;
}
