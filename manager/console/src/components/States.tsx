// What stands in for content that is empty, loading or out of reach.
import {
  CircleAlert,
  CloudOff,
  KeyRound,
  Lock,
  Power,
  SearchX,
  type LucideIcon,
} from "lucide-react";
import type { ReactNode } from "react";
import type { Polled } from "../api/polling";
import type { Problem, ProblemKind } from "../api/types";
import { capitalized } from "../format";

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}) {
  return (
    <div className="empty">
      <span className="empty-icon">
        <Icon size={20} />
      </span>
      <h3>{title}</h3>
      {children}
    </div>
  );
}

export function Loading({ what }: { what: string }) {
  return (
    <div className="empty" role="status">
      <span className="spinner" />
      <p>Loading {what}…</p>
    </div>
  );
}

const REOPEN = "Open the address that kubectl kferry ui printed. Each run has a secret of its own.";

export const ADVICE: Record<ProblemKind, { icon: LucideIcon; title: string; advice: string }> = {
  Unavailable: {
    icon: CloudOff,
    title: "No answer from the hub",
    advice:
      "The console keeps trying. If this lasts, check your network, and log in again with kubectl.",
  },
  Forbidden: {
    icon: Lock,
    title: "You may not see this",
    advice:
      "Ask an administrator for the role view, or start the console with -n and a namespace of yours.",
  },
  NotFound: { icon: SearchX, title: "Not found", advice: "It may have been deleted." },
  Invalid: { icon: CircleAlert, title: "That did not work", advice: "" },
  Secret: { icon: KeyRound, title: "This page needs the console’s secret", advice: REOPEN },
  Guard: { icon: KeyRound, title: "The console refuses this address", advice: REOPEN },
  Stopped: {
    icon: Power,
    title: "The console has stopped",
    advice: "Run kubectl kferry ui again, and open the address that it prints.",
  },
};

export function Failed({ problem }: { problem: Problem }) {
  const { icon, title, advice } = ADVICE[problem.kind];
  return (
    <div role="alert">
      <Empty icon={icon} title={title}>
        <p>{advice}</p>
        {problem.kind !== "Secret" && <p className="cause">{problem.message}</p>}
      </Empty>
    </div>
  );
}

export function Warning({ children }: { children: string }) {
  return (
    <p className="note warning" role="alert">
      <CircleAlert size={16} />
      <span>{capitalized(children)}</span>
    </p>
  );
}

/** Keeps the last answer on the screen while the hub is away. */
export function Loaded<T>({
  from,
  what,
  children,
}: {
  from: Polled<T>;
  what: string;
  children: (data: T) => ReactNode;
}) {
  const { data, problem } = from;
  const isPassing = problem?.kind === "Unavailable" || problem?.kind === "Stopped";
  if (problem && (data === undefined || !isPassing)) return <Failed problem={problem} />;
  if (data === undefined) return <Loading what={what} />;
  return (
    <>
      {problem && <Warning>{`This may be out of date: ${problem.message}`}</Warning>}
      {children(data)}
    </>
  );
}
