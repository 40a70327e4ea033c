import type { Fleet, QueueStatus, Quota } from "../api/types";
import { Badge } from "../components/Badge";
import { Card, Facts } from "../components/Layout";
import { Meter } from "../components/Meter";
import { Warning } from "../components/States";
import { Age } from "../components/Time";
import { UseByFlavor } from "../components/UseByFlavor";
import { amount, byResource, number } from "../format";
import type { TreeNode } from "./tree";
import { WaitingLine } from "./WaitingLine";

function noteOn({ resource, borrowed, borrowingLimit, lendingLimit }: Quota): string {
  const notes = [];
  if (borrowed > 0) notes.push(`borrows ${amount(borrowed, resource)}`);
  if (borrowingLimit !== undefined) notes.push(`may borrow ${amount(borrowingLimit, resource)}`);
  if (lendingLimit !== undefined) notes.push(`may lend ${amount(lendingLimit, resource)}`);
  return notes.join(", ");
}

function Quotas({ quota }: { quota: Quota[] }) {
  if (quota.length === 0) return <p className="muted">It has no quota.</p>;
  return quota
    .toSorted((a, b) => byResource(a.resource, b.resource))
    .map((each) => <Meter key={`${each.flavor} ${each.resource}`} {...each} note={noteOn(each)} />);
}

export function CohortDetail({ node }: { node: TreeNode }) {
  return (
    <Card
      title={`Cohort ${node.name}`}
      aside={<span className="muted">All that its queues share</span>}
    >
      <div className="card-body">
        <Quotas quota={node.quota} />
      </div>
    </Card>
  );
}

export function QueueDetail({
  queue,
  quota,
  fleet,
}: {
  queue: QueueStatus;
  quota: Quota[];
  fleet: Fleet;
}) {
  const { namespace } = fleet.status;
  const locals = fleet.localQueues.filter(
    (each) => (namespace ? each.name : each.clusterQueue) === queue.name,
  );
  const names = locals.map((each) => `${each.namespace}/${each.name}`);
  return (
    <>
      <Card
        title={`${namespace ? "LocalQueue" : "ClusterQueue"} ${queue.name}`}
        aside={<Badge>{queue.state}</Badge>}
      >
        <div className="card-body">
          {queue.problem && <Warning>{queue.problem}</Warning>}
          <Facts
            facts={[
              ["Runs on", !namespace && (queue.federated ? "workers" : "the hub")],
              ["ClusterQueue", namespace && locals[0]?.clusterQueue],
              ["Running", number(queue.running)],
              ["Offered", number(queue.offered)],
              ["Pending", number(queue.pending)],
              ["Longest wait", queue.oldest && <Age since={queue.oldest} />],
            ]}
          />
          {namespace ? <UseByFlavor use={locals[0]?.use ?? []} /> : <Quotas quota={quota} />}
          {!namespace && (
            <p className="muted">
              {names.length === 0
                ? "No LocalQueue leads to it."
                : `LocalQueues: ${names.slice(0, 12).join(", ")}`}
              {names.length > 12 && ` and ${number(names.length - 12)} more`}
            </p>
          )}
        </div>
      </Card>
      <WaitingLine queue={queue} namespace={namespace} />
    </>
  );
}
