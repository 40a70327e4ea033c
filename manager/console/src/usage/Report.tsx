// One resource's use: in all, by day, and by the chosen dimension.
import type { ColumnDef } from "@tanstack/react-table";
import { useMemo } from "react";
import type { Dimension, Hours, Usage } from "../api/types";
import { Card, Stat } from "../components/Layout";
import { Table } from "../components/Table";
import { capitalized } from "../format";
import { daysOf, seriesNames, sum, totalsBy, type Total } from "./totals";
import { Swatch, UsagePlot } from "./UsagePlot";

const OUTCOMES = [
  ["succeeded", "Succeeded", "good", "of all"],
  ["failed", "Failed", "bad", "of all"],
  ["lost", "Lost", "warning", "to eviction"],
  ["running", "Running", "busy", "of all"],
] as const;

const withDecimals = (digits: number) => (value: number) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
const money = withDecimals(2);
const decimalsFor = (total: number) => (total < 1 ? 3 : total < 100 ? 2 : total < 10_000 ? 1 : 0);

function columnsOf(by: Dimension, decimals: number, hasCost: boolean): ColumnDef<Total>[] {
  const figure = (
    field: keyof Hours,
    header: string,
    format = withDecimals(decimals),
  ): ColumnDef<Total> => ({
    header,
    accessorKey: field,
    meta: { className: "numeric" },
    cell: ({ row }) =>
      row.original[field] ? format(row.original[field]) : <span className="faint">–</span>,
  });
  return [
    {
      header: capitalized(by),
      accessorKey: "name",
      meta: { className: "name" },
      cell: ({ row }) => (
        <b>
          <Swatch series={row.original.series} />
          {row.original.name}
        </b>
      ),
    },
    ...OUTCOMES.map(([field, name]) => figure(field, name)),
    figure("total", "Total"),
    ...(hasCost ? [figure("cost", "Cost", money)] : []),
  ];
}

export function Report({ usage, resource, by }: { usage: Usage; resource: string; by: Dimension }) {
  const { unit, all, totals, days } = useMemo(() => {
    const rows = usage.rows.filter((row) => row.resource === resource);
    const totals = totalsBy(rows, by);
    return { unit: rows[0]?.unit, all: sum(rows), totals, days: daysOf(usage, rows, by, totals) };
  }, [usage, resource, by]);
  const decimals = decimalsFor(all.total);
  const hours = withDecimals(decimals);
  const hasCost = all.cost !== undefined;
  const columns = useMemo(() => columnsOf(by, decimals, hasCost), [by, decimals, hasCost]);
  return (
    <>
      <div className="stats">
        <Stat
          label="Total"
          value={hours(all.total)}
          detail={hasCost ? `${unit}, costing ${money(all.cost!)}` : unit}
        />
        {OUTCOMES.map(([field, name, tone, rest]) => (
          <Stat
            key={field}
            label={name}
            tone={tone}
            value={hours(all[field])}
            detail={`${Math.round((100 * all[field]) / (all.total || 1))}% ${rest}`}
          />
        ))}
      </div>
      <Card
        title="By day"
        aside={<span className="muted">{`${unit} of ${resource}, in UTC days`}</span>}
      >
        <UsagePlot days={days} names={seriesNames(totals)} />
      </Card>
      <Card title={`By ${by}`} aside={<span className="muted">{unit}</span>}>
        <Table
          label="Totals"
          rows={totals}
          columns={columns}
          sorting={[{ id: "total", desc: true }]}
        />
      </Card>
    </>
  );
}
