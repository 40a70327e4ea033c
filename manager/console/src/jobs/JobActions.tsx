// The buttons that change one job or many. Each asks first, and names the jobs.
import { useMutation } from "@tanstack/react-query";
import { ArrowUpDown, Pause, Play, Trash2 } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { problemOf, send, type Input } from "../api/client";
import { usePolled } from "../api/polling";
import type { JobRef } from "../api/types";
import { Dialog, Names } from "../components/Dialog";
import { useToast } from "../components/Toast";
import { count, number } from "../format";

const ACTIONS = {
  stop: {
    verb: "Stop",
    icon: Pause,
    about: "Running Pods are ended and their quota is freed, until you resume.",
  },
  resume: {
    verb: "Resume",
    icon: Play,
    about: "A stopped job is queued again, with its progress.",
  },
  priority: {
    verb: "Reprioritize",
    icon: ArrowUpDown,
    about: "The new priority class takes effect without a restart.",
  },
  cancel: {
    verb: "Cancel",
    icon: Trash2,
    about: "A cancelled job is deleted, wherever it runs. This cannot be undone.",
  },
};
type Action = keyof typeof ACTIONS;

// A browser opens six connections, and the rest of the page needs some.
const AT_ONCE = 3;

const nameOf = (job: JobRef) => `${job.namespace}/${job.job}`;

async function changeAll(jobs: JobRef[], input: Input, goesOn: (done: number) => boolean) {
  const outcomes: string[] = [];
  const failures: string[] = [];
  const left = jobs.values();
  const work = async () => {
    for (const job of left) {
      try {
        const body = { ...input, namespace: job.namespace, workload: job.workload };
        outcomes.push((await send<{ outcome: string }>("job", body)).outcome);
      } catch (error) {
        failures.push(`${nameOf(job)}: ${problemOf(error).message}`);
      }
      if (!goesOn(outcomes.length + failures.length)) return;
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return { outcomes, failures };
}

function summary(jobs: JobRef[], outcomes: string[]): string {
  if (jobs.length === 1) return `${jobs[0]!.job} ${outcomes[0]}`;
  const groups = Map.groupBy(outcomes, (outcome) =>
    outcome.replace(/^has /, "have ").replace(/^is /, "are "),
  );
  return [...groups]
    .map(([plural, all]) => `${count(all.length, "job")} ${all.length === 1 ? all[0] : plural}`)
    .join(", ");
}

function PriorityField({ value, onChange }: { value: string; onChange: (value: string) => void }) {
  // Whoever may not list the classes can still type a name.
  const classes =
    usePolled<{ name: string; value: number }[]>("priority-classes", {}, 60).data ?? [];
  return (
    <div className="field">
      <label htmlFor="priority-class">WorkloadPriorityClass</label>
      <input
        id="priority-class"
        type="text"
        autoComplete="off"
        required
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
      <div className="row">
        {classes
          .toSorted((a, b) => b.value - a.value)
          .map((each) => (
            <button
              key={each.name}
              type="button"
              aria-pressed={each.name === value}
              onClick={() => onChange(each.name)}
            >
              {each.name} <span className="muted">{each.value}</span>
            </button>
          ))}
      </div>
    </div>
  );
}

function ActionDialog({
  action,
  jobs,
  onClose,
  onDone,
}: {
  action: Action;
  jobs: JobRef[];
  onClose: () => void;
  onDone: (action: Action) => void;
}) {
  const toast = useToast();
  const [priorityClass, setPriorityClass] = useState("");
  const [done, setDone] = useState(0);
  const isOpen = useRef(true);
  useEffect(() => {
    isOpen.current = true;
    return () => void (isOpen.current = false);
  }, []);
  const change = useMutation({
    mutationFn: () =>
      changeAll(jobs, { action, priorityClass }, (soFar) => {
        setDone(soFar);
        return isOpen.current;
      }),
    onSuccess: ({ outcomes, failures }) => {
      if (outcomes.length > 0) toast(summary(jobs, outcomes));
      if (failures.length > 0 || !isOpen.current) return;
      onClose();
      onDone(action);
    },
  });
  const { verb, about } = ACTIONS[action];
  const label = `${verb} ${count(jobs.length, "job")}`;
  if (change.data?.failures.length)
    return (
      <Dialog
        key="failures"
        title={`${count(change.data.failures.length, "job")} could not be changed`}
        closeLabel="Close"
        onClose={onClose}
      >
        <Names label="Why not" names={change.data.failures} />
      </Dialog>
    );
  return (
    <Dialog
      title={`${label}?`}
      closeLabel={change.isPending ? "Leave the rest" : undefined}
      onClose={onClose}
      confirm={{
        label,
        danger: action === "cancel",
        disabled: change.isPending,
        run: change.mutate,
      }}
    >
      <p>{about}</p>
      {jobs.some(({ job }) => job.startsWith("leaderworkerset/")) && (
        <p>This reaches every group of a LeaderWorkerSet, also those that are not selected.</p>
      )}
      {action === "priority" && <PriorityField value={priorityClass} onChange={setPriorityClass} />}
      <Names
        label={change.isPending ? `${number(done)} of ${number(jobs.length)} done` : "Jobs"}
        names={jobs.map(nameOf)}
      />
      {change.isPending && <progress value={done} max={jobs.length} />}
    </Dialog>
  );
}

export function JobActions({
  jobs,
  hidden = [],
  onDone,
}: {
  jobs: JobRef[];
  hidden?: Action[];
  onDone: (action: Action) => void;
}) {
  // The jobs are fixed when the question is put, so that what it names is what is changed.
  const [asked, setAsked] = useState<{ action: Action; jobs: JobRef[] }>();
  const offered = (Object.keys(ACTIONS) as Action[]).filter((action) => !hidden.includes(action));
  return (
    <>
      {offered.map((action) => {
        const { verb, icon: Icon } = ACTIONS[action];
        return (
          <button
            key={action}
            disabled={jobs.length === 0}
            onClick={() => setAsked({ action, jobs })}
          >
            <Icon size={14} />
            {verb}
          </button>
        );
      })}
      {asked && <ActionDialog {...asked} onClose={() => setAsked(undefined)} onDone={onDone} />}
    </>
  );
}
