// The jobs that are on offer to the workers, and then those that the scheduler takes next.
import type { ColumnDef } from "@tanstack/react-table";
import { CircleCheck } from "lucide-react";
import { Link } from "wouter";
import { pathOf, useJobs } from "../api/jobList";
import { usePolled } from "../api/polling";
import type { JobView, QueueStatus, WaitingJob } from "../api/types";
import { Badge } from "../components/Badge";
import { Card } from "../components/Layout";
import { Empty, Loaded } from "../components/States";
import { Table } from "../components/Table";
import { Age } from "../components/Time";
import { number } from "../format";

const MOST_OFFERED = 10;

type Waiting = JobView & Partial<WaitingJob>;

const COLUMNS: ColumnDef<Waiting>[] = [
  { header: "Place", cell: ({ row }) => row.original.place ?? "–" },
  {
    header: "Job",
    cell: ({ row: { original: job } }) => (
      <>
        <Link href={pathOf(job)}>{job.job}</Link> <span className="muted">{job.namespace}</span>
      </>
    ),
  },
  { header: "Phase", cell: ({ row }) => <Badge>{row.original.phase}</Badge> },
  { header: "Priority", meta: { className: "numeric" }, cell: ({ row }) => row.original.priority },
  {
    header: "Age",
    meta: { className: "numeric" },
    cell: ({ row }) => <Age since={row.original.created} />,
  },
  {
    header: "Starts in",
    meta: { className: "numeric" },
    cell: ({ row }) => row.original.starts ?? "–",
  },
];

export function WaitingLine({ queue, namespace }: { queue: QueueStatus; namespace?: string }) {
  const line = usePolled<WaitingJob[]>(
    "line",
    { queue: queue.name, namespace: namespace ?? "" },
    3,
  );
  const offered = (useJobs() ?? [])
    .filter(
      (job) => job.phase === "Offered" && (namespace ? job.queue : job.clusterQueue) === queue.name,
    )
    .sort((a, b) => b.priority - a.priority || a.created.localeCompare(b.created))
    .slice(0, MOST_OFFERED);
  const waiting = queue.offered + queue.pending;
  return (
    <Card
      title="Waiting line"
      aside={waiting > 0 && <span className="muted">{number(waiting)} in all</span>}
    >
      <Loaded from={line} what="the line">
        {(pending) =>
          offered.length + pending.length > 0 ? (
            <Table<Waiting>
              label="Waiting line"
              rows={[...offered, ...pending]}
              columns={COLUMNS}
            />
          ) : (
            <Empty icon={CircleCheck} title="Nobody is in line">
              <p>
                {waiting > 0
                  ? "Its other jobs are backing off, or wait for an admission check."
                  : "A job that fits the quota is admitted at once."}
              </p>
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}
