import type { ColumnDef } from "@tanstack/react-table";
import { Bar, BarChart, CartesianGrid, ResponsiveContainer, XAxis, YAxis } from "recharts";
import type { Attempt } from "../api/types";
import { Badge, toneOf } from "../components/Badge";
import { Card } from "../components/Layout";
import { Table } from "../components/Table";
import { Age, useNow } from "../components/Time";
import { duration } from "../format";

const COLUMNS: ColumnDef<Attempt>[] = [
  { header: "Cluster", cell: ({ row }) => <b>{row.original.cluster}</b> },
  { header: "Outcome", cell: ({ row }) => <Badge>{row.original.outcome}</Badge> },
  { header: "Reason", meta: { className: "message" }, cell: ({ row }) => row.original.reason },
  {
    header: "Began",
    meta: { className: "numeric" },
    cell: ({ row }) => <Age since={row.original.start} suffix=" ago" />,
  },
  {
    header: "Lasted",
    meta: { className: "numeric" },
    cell: ({
      row: {
        original: { start, end },
      },
    }) => (end ? duration((Date.parse(end) - Date.parse(start)) / 1000) : <Age since={start} />),
  },
];

function Plot({ attempts }: { attempts: Attempt[] }) {
  const now = useNow();
  const bars = attempts.map(({ cluster, start, end, outcome }) => ({
    cluster,
    span: [
      Date.parse(start),
      Math.max(end ? Date.parse(end) : now, Date.parse(start) + 1000),
    ] as const,
    fill: `var(--${toneOf(outcome)}-solid)`,
  }));
  const from = Math.min(...bars.map((bar) => bar.span[0]));
  const to = Math.max(...bars.map((bar) => bar.span[1]));
  const format = new Intl.DateTimeFormat(
    undefined,
    to - from > 86_400_000 ? { dateStyle: "short", timeStyle: "short" } : { timeStyle: "medium" },
  );
  return (
    <div className="plot" role="img" aria-label="The attempts over time">
      <ResponsiveContainer height={44 + 32 * bars.length}>
        <BarChart data={bars} layout="vertical" margin={{ right: 40 }} accessibilityLayer={false}>
          <CartesianGrid horizontal={false} />
          <XAxis
            type="number"
            domain={[from, to]}
            allowDataOverflow
            ticks={[from, (from + to) / 2, to]}
            tickFormatter={(time: number) => format.format(time)}
            tickLine={false}
            axisLine={false}
          />
          <YAxis type="category" dataKey="cluster" width={96} tickLine={false} axisLine={false} />
          <Bar dataKey="span" barSize={14} radius={4} isAnimationActive={false} />
        </BarChart>
      </ResponsiveContainer>
    </div>
  );
}

export function Timeline({ attempts }: { attempts: Attempt[] }) {
  return (
    <Card title="Attempts">
      {attempts.length === 0 ? (
        <p className="card-body muted">It has not run yet.</p>
      ) : (
        <>
          <Plot attempts={attempts} />
          <Table label="Attempts" rows={attempts} columns={COLUMNS} />
        </>
      )}
    </Card>
  );
}
