// The queues that have jobs, the longest line first.
import type { ColumnDef } from "@tanstack/react-table";
import { Link } from "wouter";
import type { Fleet, QueueStatus, Quota } from "../api/types";
import { Card } from "../components/Layout";
import { Meter } from "../components/Meter";
import { Table } from "../components/Table";
import { Age } from "../components/Time";
import { number } from "../format";

const MOST_QUEUES = 8;

type Busy = QueueStatus & { fullest?: Quota };

const figure = (field: "running" | "offered" | "pending", header: string): ColumnDef<Busy> => ({
  header,
  meta: { className: "numeric" },
  cell: ({ row }) => number(row.original[field]),
});

const NAME: ColumnDef<Busy> = {
  header: "Queue",
  cell: ({ row: { original: queue } }) => (
    <Link href={`/queues?queue=${queue.name}`}>{queue.name}</Link>
  ),
};
const QUOTA: ColumnDef<Busy> = {
  header: "Fullest quota",
  cell: ({ row: { original: queue } }) => queue.fullest && <Meter {...queue.fullest} />,
};
const FIGURES: ColumnDef<Busy>[] = [
  figure("running", "Running"),
  figure("offered", "Offered"),
  figure("pending", "Pending"),
  {
    header: "Longest wait",
    meta: { className: "numeric" },
    cell: ({ row: { original: queue } }) => (queue.oldest ? <Age since={queue.oldest} /> : "–"),
  },
];

const waiting = (queue: QueueStatus) => queue.offered + queue.pending;
const fullness = ({ reserved, nominal }: Quota) =>
  nominal > 0 ? reserved / nominal : Math.sign(reserved);

export function BusyQueues({ fleet }: { fleet: Fleet }) {
  const rows = fleet.status.queues
    .filter((queue) => queue.running + waiting(queue) > 0)
    .sort((a, b) => waiting(b) - waiting(a))
    .slice(0, MOST_QUEUES)
    .map((queue): Busy => {
      const quota = fleet.clusterQueues.find((each) => each.name === queue.name)?.quota ?? [];
      return { ...queue, fullest: quota.toSorted((a, b) => fullness(b) - fullness(a))[0] };
    });
  if (rows.length === 0) return null;
  return (
    <Card title="Busiest queues" aside={<Link href="/queues">All queues</Link>}>
      <Table
        label="Busiest queues"
        rows={rows}
        columns={[NAME, ...(fleet.status.namespace ? [] : [QUOTA]), ...FIGURES]}
      />
    </Card>
  );
}
