// Adds up a report's rows for the plot and the table.
import type { Dimension, Hours, Usage, UsageRow } from "../api/types";

const MOST_SERIES = 7;
const DAY = 86_400_000;

export function sum(rows: Hours[]): Hours {
  const of = (field: keyof Hours) => rows.reduce((total, row) => total + (row[field] ?? 0), 0);
  return {
    succeeded: of("succeeded"),
    failed: of("failed"),
    lost: of("lost"),
    running: of("running"),
    total: of("total"),
    cost: rows.some((row) => row.cost !== undefined) ? of("cost") : undefined,
  };
}

export interface Total extends Hours {
  name: string;
  /** Its place in the plot, where the smallest share the last one. */
  series: number;
}

const nameOf = (row: UsageRow, by: Dimension) => row[by] || "unknown";

/** The largest first. */
export function totalsBy(rows: UsageRow[], by: Dimension): Total[] {
  return [...Map.groupBy(rows, (row) => nameOf(row, by))]
    .map(([name, theirs]) => ({ name, ...sum(theirs) }))
    .sort((a, b) => b.total - a.total)
    .map((total, index) => ({ ...total, series: Math.min(index, MOST_SERIES) }));
}

export function seriesNames(totals: Total[]): string[] {
  const names = totals.slice(0, MOST_SERIES + 1).map((total) => total.name);
  return totals.length > names.length ? names.with(MOST_SERIES, "All others") : names;
}

export interface Day {
  day: string;
  bySeries: number[];
}

/** Every day of the report, also those on which nothing ran. */
export function daysOf(
  { since, until }: Usage,
  rows: UsageRow[],
  by: Dimension,
  totals: Total[],
): Day[] {
  const seriesOf = new Map(totals.map((total) => [total.name, total.series]));
  const byDay = Map.groupBy(rows, (row) => row.day);
  const days: Day[] = [];
  for (let time = Date.parse(since); time <= Date.parse(until); time += DAY) {
    const day = new Date(time).toISOString().slice(0, 10);
    const bySeries = Array<number>(MOST_SERIES + 1).fill(0);
    for (const row of byDay.get(day) ?? []) bySeries[seriesOf.get(nameOf(row, by))!]! += row.total;
    days.push({ day, bySeries });
  }
  return days;
}
