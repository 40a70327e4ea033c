// What `kubectl kferry explain` says.
import type { ColumnDef } from "@tanstack/react-table";
import type { Explanation } from "../api/types";
import { Badge } from "../components/Badge";
import { Command } from "../components/Command";
import { Card, Facts } from "../components/Layout";
import { Table } from "../components/Table";
import { Age } from "../components/Time";
import { byResource, count, duration, number } from "../format";
import { Timeline } from "./Timeline";

const VERDICTS: ColumnDef<Explanation["clusters"][number]>[] = [
  { header: "Cluster", cell: ({ row }) => <b>{row.original.name}</b> },
  { header: "Verdict", cell: ({ row }) => <Badge>{row.original.verdict}</Badge> },
  { header: "Its reason", meta: { className: "message" }, cell: ({ row }) => row.original.message },
];

const HISTORY: ColumnDef<Explanation["history"][number]>[] = [
  { header: "When", cell: ({ row }) => <Age since={row.original.time} suffix=" ago" /> },
  { header: "Reason", cell: ({ row }) => row.original.reason },
  { header: "Message", meta: { className: "message" }, cell: ({ row }) => row.original.message },
];

function LastFailure({ failure }: { failure: NonNullable<Explanation["lastFailure"]> }) {
  const { container, pod, exitCode, reason, cluster, time } = failure;
  return (
    <>
      {container && `Container ${container} of `}pod/{pod}{" "}
      {exitCode === undefined ? "failed" : `exited with code ${exitCode}`}
      {reason && ` (${reason})`} on {cluster}, <Age since={time} suffix=" ago" />
    </>
  );
}

function State({ job }: { job: Explanation }) {
  const { position, preemptor, lastFailure, next } = job;
  const waits = ["Pending", "Offered", "Rejected"].includes(job.phase);
  return (
    <Card title={waits ? "Why it waits" : "State"}>
      <div className="card-body listed">
        <Facts
          facts={[
            ["Why", job.cause],
            [
              "Position",
              position &&
                `${number(position.place)} of ${number(position.length)} waiting for quota`,
            ],
            ["Short of", job.shortages.join("\n")],
            ["Holds", job.holds],
            ["Expected start", job.starts],
            [
              "Preempted by",
              preemptor && `${preemptor.namespace}/${preemptor.job} in queue ${preemptor.queue}`,
            ],
            ["Last failure", lastFailure && <LastFailure failure={lastFailure} />],
            ["Next", next.message],
            ["Command", next.command && <Command>{next.command}</Command>],
          ]}
        />
      </div>
    </Card>
  );
}

function Details({ job }: { job: Explanation }) {
  const requests = Object.entries(job.requests ?? {}).sort(([a], [b]) => byResource(a, b));
  return (
    <Card title="Details">
      <div className="card-body listed">
        <Facts
          facts={[
            ["Submitter", job.submitter],
            ["Queue", job.queue],
            ["Fell back from", job.fellBackFrom],
            ["ClusterQueue", job.clusterQueue],
            ["Priority", String(job.priority)],
            [
              "Requests",
              [count(job.pods, "Pod"), ...requests.map(([name, value]) => `${value} ${name}`)].join(
                "\n",
              ),
            ],
            ["Ran for", job.runSeconds && duration(job.runSeconds)],
            ["Offers", job.attempts],
            ["Workload", job.workload],
          ]}
        />
      </div>
    </Card>
  );
}

export function Summary({ job }: { job: Explanation }) {
  return (
    <div className="summary">
      <div className="stack">
        <State job={job} />
        {job.clusters.length > 0 && (
          <Card title="Each cluster’s verdict">
            <Table label="Verdicts" rows={job.clusters} columns={VERDICTS} />
          </Card>
        )}
        <Timeline attempts={job.timeline} />
        {job.history.length > 0 && (
          <Card title="History">
            <Table label="History" rows={job.history} columns={HISTORY} />
          </Card>
        )}
      </div>
      <Details job={job} />
    </div>
  );
}
