import type { ColumnDef } from "@tanstack/react-table";
import { Link } from "wouter";
import { pathOf, type Job } from "../api/jobList";
import { Badge } from "../components/Badge";
import { Age } from "../components/Time";
import { duration } from "../format";

const NOTHING = <span className="faint">–</span>;

function column(
  id: string,
  header: string,
  cell: (job: Job) => React.ReactNode,
  isNumber = false,
): ColumnDef<Job> {
  return {
    id,
    header,
    // Only a column with an accessor can be sorted by, although listing.ts does the sorting.
    accessorFn: () => null,
    enableSorting: id !== "why",
    sortDescFirst: isNumber,
    meta: { className: `column-${id}${isNumber ? " numeric" : ""}` },
    cell: ({ row }) => cell(row.original) || NOTHING,
  };
}

const text = (value: string) => value && <span title={value}>{value}</span>;

export const COLUMNS = [
  column("job", "Job", (job) => (
    <Link href={pathOf(job)} tabIndex={-1} title={job.job}>
      {job.job}
    </Link>
  )),
  column("namespace", "Namespace", (job) => text(job.namespace)),
  column("phase", "Phase", (job) => <Badge>{job.phase}</Badge>),
  column("queue", "Queue", (job) => text(job.queue)),
  column("cluster", "Cluster", (job) => text(job.cluster)),
  column("submitter", "Submitter", (job) => text(job.submitter)),
  column("gpus", "GPUs", (job) => job.gpus, true),
  column("priority", "Priority", (job) => String(job.priority), true),
  column("age", "Age", (job) => <Age since={job.created} />, true),
  column(
    "ran",
    "Ran",
    (job) =>
      job.runsSince ? (
        <Age since={job.runsSince} plus={job.runSeconds} />
      ) : (
        job.runSeconds && duration(job.runSeconds)
      ),
    true,
  ),
  column("why", "Why", (job) => text(job.why)),
];
