// One resource's use: in all, by day, and by the chosen dimension.
import type { ColumnDef } from "@tanstack/react-table";
import type { Dimension, Hours, Usage } from "../api/types";
import { Card, Stat } from "../components/Layout";
import { Table } from "../components/Table";
import { capitalized, number } from "../format";
import { daysOf, seriesNames, sum, totalsBy, type Total } from "./totals";
import { Swatch, UsagePlot } from "./UsagePlot";

const OUTCOMES = [
  ["succeeded", "Succeeded", "good"],
  ["failed", "Failed", "bad"],
  ["lost", "Lost to eviction", "warning"],
  ["running", "Still running", "busy"],
] as const;

const money = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

function figure(field: keyof Hours, header: string, format = number): ColumnDef<Total> {
  return {
    header,
    accessorKey: field,
    meta: { className: "numeric" },
    cell: ({ row }) =>
      row.original[field] ? format(row.original[field]) : <span className="faint">–</span>,
  };
}

const FIGURES = [...OUTCOMES.map(([field, name]) => figure(field, name)), figure("total", "Total")];
const COST = figure("cost", "Cost", (value) => money.format(value));
const NAME: ColumnDef<Total> = {
  accessorKey: "name",
  meta: { className: "message" },
  cell: ({ row }) => (
    <b>
      <Swatch series={row.original.series} />
      {row.original.name}
    </b>
  ),
};

export function Report({ usage, resource, by }: { usage: Usage; resource: string; by: Dimension }) {
  const rows = usage.rows.filter((row) => row.resource === resource);
  const unit = rows[0]?.unit ?? "hours";
  const all = sum(rows);
  const totals = totalsBy(rows, by);
  const hasCost = all.cost !== undefined;
  return (
    <>
      <div className="stats">
        <Stat
          label="Total"
          value={number(all.total)}
          detail={hasCost ? `${unit}, costing ${money.format(all.cost!)}` : unit}
        />
        {OUTCOMES.map(([field, name, tone]) => (
          <Stat
            key={field}
            label={name}
            tone={tone}
            value={number(all[field])}
            detail={`${Math.round((100 * all[field]) / (all.total || 1))}% of the total`}
          />
        ))}
      </div>
      <Card
        title="By day"
        aside={<span className="muted">{`${unit} of ${resource}, in UTC days`}</span>}
      >
        <UsagePlot days={daysOf(usage, rows, by, totals)} names={seriesNames(totals)} />
      </Card>
      <Card title={`By ${by}`} aside={<span className="muted">{unit}</span>}>
        <Table
          label="Totals"
          rows={totals}
          columns={[{ ...NAME, header: capitalized(by) }, ...FIGURES, ...(hasCost ? [COST] : [])]}
          sorting={[{ id: "total", desc: true }]}
        />
      </Card>
    </>
  );
}
