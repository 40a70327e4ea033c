import { useMutation } from "@tanstack/react-query";
import type { ColumnDef } from "@tanstack/react-table";
import { ChartColumn, Download } from "lucide-react";
import { get, type Input } from "../api/client";
import { usePolled } from "../api/polling";
import type { Dimension, Usage } from "../api/types";
import { Badge } from "../components/Badge";
import { Card, PageHeader } from "../components/Layout";
import { Select } from "../components/Select";
import { Empty, Loaded, Warning } from "../components/States";
import { Table } from "../components/Table";
import { useAddress } from "../components/useAddress";
import { byResource } from "../format";
import { Report } from "./Report";

const DIMENSIONS: Dimension[] = ["namespace", "submitter", "queue", "cluster", "flavor"];
const PERIODS = [7, 30, 90, 365].map((days) => [`${days}d`, `Last ${days} days`] as const);

const BUDGETS: ColumnDef<NonNullable<Usage["budgets"]>[number]>[] = [
  { header: "ClusterQueue", cell: ({ row }) => <b>{row.original.clusterQueue}</b> },
  { header: "State", cell: ({ row }) => <Badge>{row.original.state}</Badge> },
  { header: "This month", meta: { className: "message" }, cell: ({ row }) => row.original.message },
];

async function download(input: Input) {
  const { name, csv } = await get<{ name: string; csv: string }>("usage-csv", input);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function UsageScreen() {
  const [params, change] = useAddress();
  const since = params.get("since") ?? "30d";
  const by = DIMENSIONS.find((each) => each === params.get("by")) ?? "namespace";
  const input = { since, by: `day,${by}` };
  const usage = usePolled<Usage>("usage", input, 15);
  const saving = useMutation({ mutationFn: () => download(input) });
  const resources = [...new Set(usage.data?.rows.map((row) => row.resource))].sort(byResource);
  const resource = params.get("resource") ?? resources[0];
  return (
    <>
      <PageHeader title="Usage" about="What ran, for whom, and how it ended">
        <button
          disabled={resources.length === 0 || saving.isPending}
          onClick={() => saving.mutate()}
        >
          <Download size={14} />
          Download CSV
        </button>
      </PageHeader>
      <div className="toolbar">
        <Select
          label="Period"
          value={since}
          options={PERIODS}
          onChange={(value) => change({ since: value })}
        />
        <Select
          label="Split by"
          value={by}
          options={DIMENSIONS}
          onChange={(value) => change({ by: value })}
        />
        {resource && (
          <Select
            label="Resource"
            value={resource}
            options={resources}
            onChange={(value) => change({ resource: value })}
          />
        )}
      </div>
      {saving.error && <Warning>{saving.error.message}</Warning>}
      <Loaded from={usage} what="the usage">
        {(data) => (
          <>
            {data.problems?.map((problem) => (
              <Warning key={problem}>{problem}</Warning>
            ))}
            {resource && resources.includes(resource) ? (
              <Report usage={data} resource={resource} by={by} />
            ) : (
              <div className="card">
                <Empty icon={ChartColumn} title="No usage in this period">
                  <p>
                    Hours appear here as soon as a job runs. Try a longer period, or submit a job.
                  </p>
                </Empty>
              </div>
            )}
            {data.budgets && data.budgets.length > 0 && (
              <Card title="Budgets">
                <Table label="Budgets" rows={data.budgets} columns={BUDGETS} />
              </Card>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
