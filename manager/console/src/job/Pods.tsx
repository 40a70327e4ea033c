import type { ColumnDef } from "@tanstack/react-table";
import { Boxes } from "lucide-react";
import type { Input } from "../api/client";
import { usePolled } from "../api/polling";
import type { Pod, PodEvent, Pods } from "../api/types";
import { Badge } from "../components/Badge";
import { Card } from "../components/Layout";
import { Empty, Loaded, Warning } from "../components/States";
import { Table } from "../components/Table";
import { Age } from "../components/Time";

const MOST_EVENTS = 100;

const PODS: ColumnDef<Pod>[] = [
  { header: "Pod", accessorKey: "name", cell: ({ row }) => <b>{row.original.name}</b> },
  {
    header: "Status",
    accessorKey: "state",
    cell: ({ row: { original: pod } }) => (
      <Badge tone={pod.failing ? "bad" : undefined}>{pod.state}</Badge>
    ),
  },
  { header: "Cluster", accessorKey: "cluster" },
  { header: "Node", accessorKey: "node" },
  { header: "Ready", accessorKey: "ready", meta: { className: "numeric" } },
  { header: "Restarts", accessorKey: "restarts", meta: { className: "numeric" } },
  {
    header: "Age",
    meta: { className: "numeric" },
    cell: ({ row }) => <Age since={row.original.created} />,
  },
];

const EVENTS: ColumnDef<PodEvent>[] = [
  { header: "Last seen", cell: ({ row }) => <Age since={row.original.time} suffix=" ago" /> },
  { header: "Object", cell: ({ row }) => row.original.object },
  { header: "Reason", cell: ({ row }) => row.original.reason },
  { header: "Message", meta: { className: "message" }, cell: ({ row }) => row.original.message },
];

export const usePods = (input: Input) => usePolled<Pods>("pods", input, 3);

export function PodsTab({ input, phase }: { input: Input; phase: string }) {
  return (
    <Loaded from={usePods(input)} what="the Pods">
      {({ pods, events, eventsProblem }) => (
        <>
          <Card title="Pods">
            {pods.length > 0 ? (
              <Table label="Pods" rows={pods} columns={PODS} />
            ) : (
              <Empty icon={Boxes} title="No Pods">
                <p>
                  The job is {phase}. It has Pods from when a cluster admits it until they are
                  removed there.
                </p>
              </Empty>
            )}
          </Card>
          {eventsProblem && <Warning>{eventsProblem}</Warning>}
          {events.length > 0 && (
            <Card title="Latest Events">
              <Table
                label="Events"
                rows={events.toSorted((a, b) => b.time.localeCompare(a.time)).slice(0, MOST_EVENTS)}
                columns={EVENTS}
              />
            </Card>
          )}
        </>
      )}
    </Loaded>
  );
}
