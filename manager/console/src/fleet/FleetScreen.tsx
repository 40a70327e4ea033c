import { Server } from "lucide-react";
import { useJobs } from "../api/jobList";
import type { Fleet, Overview } from "../api/types";
import { Command } from "../components/Command";
import { PageHeader, Stat } from "../components/Layout";
import { Empty } from "../components/States";
import { count, number } from "../format";
import { Attention } from "./Attention";
import { BusyQueues } from "./BusyQueues";
import { Holds } from "./Holds";
import { ClusterCard, WorkerCard } from "./WorkerCard";

function Totals({ fleet }: { fleet: Fleet }) {
  const { workers, queues, namespace } = fleet.status;
  const sum = (field: "running" | "offered" | "pending") =>
    number(queues.reduce((total, queue) => total + queue[field], 0));
  const connected = workers.filter((worker) => worker.connection === "Connected");
  const cordoned = workers.filter((worker) => worker.service).length;
  return (
    <div className="stats">
      {!namespace && (
        <Stat
          label="Workers"
          value={`${connected.length} of ${workers.length}`}
          detail={cordoned ? `connected, ${cordoned} cordoned` : "connected"}
        />
      )}
      <Stat
        label="Running"
        value={sum("running")}
        detail="admitted to a cluster"
        href="/jobs?phase=Running,Starting,Admitted"
      />
      <Stat
        label="Offered"
        value={sum("offered")}
        detail="waiting for a worker"
        href="/jobs?phase=Offered"
      />
      <Stat
        label="Pending"
        value={sum("pending")}
        detail="waiting for quota"
        href="/jobs?phase=Pending,Rejected"
      />
    </div>
  );
}

function NoClusters({ namespace }: { namespace?: string }) {
  return (
    <div className="card">
      {namespace ? (
        <Empty icon={Server} title="None of your jobs is running">
          <p>Each cluster appears here while it runs a job of namespace {namespace}.</p>
        </Empty>
      ) : (
        <Empty icon={Server} title="No workers yet">
          <p>Join a cluster, and the hub can send it jobs.</p>
          <Command>kubectl kferry join NAME --worker-context CONTEXT</Command>
        </Empty>
      )}
    </div>
  );
}

export function FleetScreen({ overview, fleet }: { overview: Overview; fleet: Fleet }) {
  const jobs = useJobs();
  const { workers, queues, holds, namespace } = fleet.status;
  const others = [...new Set(fleet.use.map((each) => each.cluster))].filter(
    (name) => !workers.some((worker) => worker.name === name),
  );
  return (
    <>
      <PageHeader
        title="Fleet"
        about={
          namespace
            ? `Only namespace ${namespace}, since you may not list the whole hub.`
            : `${count(workers.length, "worker")} and ${count(queues.length, "queue")}`
        }
      />
      <Attention
        fleet={fleet}
        jobs={jobs ?? []}
        managerAbsence={overview.managerAbsence}
        flags={overview.viewer?.flags ?? ""}
      />
      <Totals fleet={fleet} />
      <h2 className="section">{namespace ? "Where your jobs run" : "Clusters"}</h2>
      {workers.length + others.length === 0 && <NoClusters namespace={namespace} />}
      <div className="clusters">
        {workers.map((worker) => (
          <WorkerCard
            key={worker.name}
            worker={worker}
            fleet={fleet}
            mayChange={overview.viewer?.mayChangeWorkers ?? false}
          />
        ))}
        {others.map((name) => (
          <ClusterCard key={name} name={name} fleet={fleet} />
        ))}
      </div>
      {holds.length > 0 && <Holds holds={holds} jobs={jobs ?? []} />}
      <BusyQueues fleet={fleet} />
    </>
  );
}
