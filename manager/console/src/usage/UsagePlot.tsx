import { Bar, BarChart, CartesianGrid, ResponsiveContainer, Tooltip, XAxis, YAxis } from "recharts";
import { number } from "../format";
import type { Day } from "./totals";

const dayFormat = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  timeZone: "UTC",
});
const dayName = (day: unknown) => dayFormat.format(new Date(String(day)));
const colourOf = (series: number) => `var(--series-${series})`;

export function Swatch({ series }: { series: number }) {
  return <span className="swatch" style={{ background: colourOf(series) }} />;
}

export function UsagePlot({ days, names }: { days: Day[]; names: string[] }) {
  return (
    <div className="plot">
      <ResponsiveContainer height={260}>
        <BarChart data={days} margin={{ top: 8, right: 8 }} title="Use by day">
          <CartesianGrid vertical={false} />
          <XAxis
            dataKey="day"
            tickFormatter={dayName}
            minTickGap={32}
            tickLine={false}
            axisLine={false}
          />
          <YAxis tickFormatter={number} width={56} tickLine={false} axisLine={false} />
          <Tooltip
            labelFormatter={dayName}
            formatter={(value) => number(Number(value))}
            isAnimationActive={false}
          />
          {names.map((name, series) => (
            <Bar
              key={series}
              name={name}
              dataKey={`bySeries[${series}]`}
              stackId="day"
              fill={colourOf(series)}
              maxBarSize={48}
              isAnimationActive={false}
            />
          ))}
        </BarChart>
      </ResponsiveContainer>
      <ul className="legend">
        {names.map((name, series) => (
          <li key={series}>
            <Swatch series={series} />
            {name}
          </li>
        ))}
      </ul>
    </div>
  );
}
