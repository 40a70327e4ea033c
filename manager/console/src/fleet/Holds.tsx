import type { ColumnDef } from "@tanstack/react-table";
import { Link } from "wouter";
import { pathOf, type Job } from "../api/jobList";
import type { Hold } from "../api/types";
import { Card } from "../components/Layout";
import { Table } from "../components/Table";
import { Age } from "../components/Time";

const COLUMNS: ColumnDef<Hold & { path: string }>[] = [
  { header: "Job", cell: ({ row }) => <Link href={row.original.path}>{row.original.job}</Link> },
  { header: "Holds", cell: ({ row }) => row.original.cluster ?? "its queue’s unused quota" },
  { header: "For", cell: ({ row }) => <Age since={row.original.since} /> },
  {
    header: "Has room by",
    cell: ({ row: { original: hold } }) =>
      hold.freeBy ? new Date(hold.freeBy).toLocaleString() : "unknown",
  },
];

export function Holds({ holds, jobs }: { holds: Hold[]; jobs: Job[] }) {
  const rows = holds.map((hold) => {
    const job = jobs.find(
      (each) => hold.job.endsWith(each.job) && hold.job === `${each.namespace}/${each.job}`,
    );
    return { ...hold, path: job ? pathOf(job) : "/jobs" };
  });
  return (
    <Card
      title="Holds"
      aside={<span className="muted">Quota that is kept for a large job as it becomes free</span>}
    >
      <Table label="Holds" rows={rows} columns={COLUMNS} />
    </Card>
  );
}
