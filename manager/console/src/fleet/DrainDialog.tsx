import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { send } from "../api/client";
import { usePolled } from "../api/polling";
import type { DrainPlan, Worker } from "../api/types";
import { Dialog, Names } from "../components/Dialog";
import { Loaded, Warning } from "../components/States";
import { useToast } from "../components/Toast";

const MODES = [
  ["move", "Move its jobs", "They are stopped, and start again in another cluster."],
  ["wait", "Let its jobs finish", "It is only cordoned, and nothing is stopped."],
  ["force", "Evict every job", "Also those that can run nowhere else."],
] as const;

function Plan({ plan }: { plan: DrainPlan }) {
  return (
    <>
      {plan.refused && (
        <Warning>
          Some jobs would stop with nowhere to go. Let them finish, or evict every job.
        </Warning>
      )}
      {plan.problem && (
        <Warning>{`Only the manager can tell whether each job has somewhere to go: ${plan.problem}`}</Warning>
      )}
      <Names label="Can run nowhere else" names={plan.stranded} />
      <Names label="To move" names={plan.moving} />
      <Names label="Left to finish" names={plan.ending} />
      {plan.stranded.length + plan.moving.length + plan.ending.length === 0 && (
        <p>It runs none of the hub’s jobs.</p>
      )}
    </>
  );
}

export function DrainDialog({ worker, onClose }: { worker: Worker; onClose: () => void }) {
  const toast = useToast();
  const [mode, setMode] = useState("move");
  const input = { worker: worker.name, mode };
  const plan = usePolled<DrainPlan>("drain-plan", input, 5);
  const drain = useMutation({
    mutationFn: () => send("worker", { ...input, action: "drain" }),
    onSuccess: () => {
      toast(`${worker.name} ${mode === "wait" ? "cordoned" : "is being drained"}`);
      onClose();
    },
  });
  return (
    <Dialog
      title={`Drain ${worker.name}?`}
      onClose={onClose}
      confirm={{
        label: `Drain ${worker.name}`,
        danger: true,
        disabled: plan.data?.refused !== false || drain.isPending,
        run: drain.mutate,
      }}
    >
      <div className="choices" role="radiogroup" aria-label="What becomes of its jobs">
        {MODES.map(([value, name, about]) => (
          <label key={value}>
            <input
              type="radio"
              name="mode"
              checked={mode === value}
              onChange={() => setMode(value)}
            />
            <b>{name}</b>
            <span className="muted">{about}</span>
          </label>
        ))}
      </div>
      {worker.connection !== "Connected" && (
        <Warning>The hub is not connected to it, and its jobs stay until it is.</Warning>
      )}
      <Loaded from={plan} what="its jobs">
        {(data) => <Plan plan={data} />}
      </Loaded>
      {drain.error && <Warning>{drain.error.message}</Warning>}
    </Dialog>
  );
}
