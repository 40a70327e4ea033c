import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "wouter";
import { send } from "../api/client";
import type { Fleet, Worker } from "../api/types";
import { Badge } from "../components/Badge";
import { Card } from "../components/Layout";
import { Meter } from "../components/Meter";
import { Warning } from "../components/States";
import { Age } from "../components/Time";
import { useToast } from "../components/Toast";
import { UseByFlavor } from "../components/UseByFlavor";
import { byResource, number } from "../format";
import { DrainDialog } from "./DrainDialog";

function Flavors({ name, fleet }: { name: string; fleet: Fleet }) {
  return (
    <div>
      <h3>{fleet.status.namespace ? "Your" : "The hub’s"} jobs, by flavor</h3>
      <UseByFlavor use={fleet.use.filter((each) => each.cluster === name)} />
    </div>
  );
}

/** One that runs jobs, and of which nothing else is known: the hub, or a worker that may not be read. */
export function ClusterCard({ name, fleet }: { name: string; fleet: Fleet }) {
  return (
    <Card title={name} aside={name === "hub" && <span className="muted">Its own nodes</span>}>
      <div className="card-body">
        <Flavors name={name} fleet={fleet} />
      </div>
      <footer className="card-footer">
        <Link href={`/jobs?cluster=${name}`}>See its jobs</Link>
      </footer>
    </Card>
  );
}

export function WorkerCard({
  worker,
  fleet,
  mayChange,
}: {
  worker: Worker;
  fleet: Fleet;
  mayChange: boolean;
}) {
  const { name, connection, service } = worker;
  const toast = useToast();
  const [asksToDrain, setAsksToDrain] = useState(false);
  const change = useMutation({
    mutationFn: (action: "cordon" | "uncordon") => send("worker", { worker: name, action }),
    onSuccess: (_, action) => toast(`${name} ${action}ed`),
  });
  const quota = fleet.workerQuota
    .filter((each) => each.cluster === name)
    .sort((a, b) => byResource(a.resource, b.resource));
  return (
    <Card
      title={name}
      aside={
        <span className="row">
          <span className="muted">{worker.version}</span>
          {service && <Badge>{service}</Badge>}
          <Badge>{connection}</Badge>
        </span>
      }
    >
      <div className="card-body">
        {quota.map((each) => (
          <Meter key={each.resource} {...each} />
        ))}
        {connection !== "Connected" && worker.since ? (
          <p className="muted">
            Out of reach for <Age since={worker.since} />, so its quota is not known.
          </p>
        ) : (
          quota.length === 0 && (
            <p className="muted">It has reported no quota. It needs a ClusterQueue to take jobs.</p>
          )
        )}
        <Flavors name={name} fleet={fleet} />
        {change.error && <Warning>{change.error.message}</Warning>}
      </div>
      <footer className="card-footer">
        <span>
          <Link href={`/jobs?cluster=${name}`}>{number(worker.running)} running</Link>
          <span className="muted"> · {number(worker.waiting)} waiting</span>
        </span>
        {mayChange && (
          <span className="row">
            <button onClick={() => change.mutate(service ? "uncordon" : "cordon")}>
              {service ? "Uncordon" : "Cordon"}
            </button>
            <button onClick={() => setAsksToDrain(true)}>Drain…</button>
          </span>
        )}
      </footer>
      {asksToDrain && <DrainDialog worker={worker} onClose={() => setAsksToDrain(false)} />}
    </Card>
  );
}
