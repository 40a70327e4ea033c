import { Layers, ListOrdered, ListTree } from "lucide-react";
import { Link } from "wouter";
import type { Fleet } from "../api/types";
import { Badge } from "../components/Badge";
import { Command } from "../components/Command";
import { Card, PageHeader } from "../components/Layout";
import { Empty } from "../components/States";
import { useAddress } from "../components/useAddress";
import { number } from "../format";
import { CohortDetail, QueueDetail } from "./QueueDetail";
import { treeOf, type TreeNode } from "./tree";

const addressOf = (node: TreeNode) => `/queues?${node.queue ? "queue" : "cohort"}=${node.name}`;

function TreeRow({ node, isChosen }: { node: TreeNode; isChosen: boolean }) {
  const { name, depth, queue, quota } = node;
  return (
    <li>
      <Link href={addressOf(node)} aria-current={isChosen || undefined}>
        {Array.from({ length: depth }, (_, level) => (
          <span key={level} className="tree-indent" />
        ))}
        {queue ? <ListOrdered size={16} /> : <Layers size={16} />}
        <span className="tree-name">
          <b>{name}</b>
          <span className="muted">
            {queue
              ? `${number(queue.running)} running · ${number(queue.offered + queue.pending)} waiting`
              : "Cohort"}
          </span>
        </span>
        {queue && queue.state !== "Active" && <Badge>{queue.state}</Badge>}
        {quota.some((each) => each.borrowed > 0) && (
          <span className="badge borrowing">Borrowing</span>
        )}
      </Link>
    </li>
  );
}

export function QueuesScreen({ fleet }: { fleet: Fleet }) {
  const [params] = useAddress();
  const { namespace } = fleet.status;
  const nodes = treeOf(fleet);
  const chosen =
    nodes.find((node) => node.name === params.get(node.queue ? "queue" : "cohort")) ??
    nodes.find((node) => node.queue) ??
    nodes[0];
  return (
    <>
      <PageHeader
        title="Queues"
        about={
          namespace
            ? `The LocalQueues of namespace ${namespace}`
            : "Quota, borrowing and who is next"
        }
      />
      {chosen ? (
        <div className="queues">
          <Card title={namespace ? "LocalQueues" : "Cohorts and queues"}>
            <ul className="tree">
              {nodes.map((node) => (
                <TreeRow key={addressOf(node)} node={node} isChosen={node === chosen} />
              ))}
            </ul>
          </Card>
          <div className="stack">
            {chosen.queue ? (
              <QueueDetail
                key={chosen.name}
                queue={chosen.queue}
                quota={chosen.quota}
                fleet={fleet}
              />
            ) : (
              <CohortDetail node={chosen} />
            )}
          </div>
        </div>
      ) : (
        <div className="card">
          <Empty icon={ListTree} title="No queues yet">
            <p>
              {namespace
                ? `Ask an administrator for a LocalQueue in namespace ${namespace}.`
                : "Jobs need a ClusterQueue with quota, and a LocalQueue in their namespace. This lists what is missing:"}
            </p>
            {!namespace && <Command>kubectl kferry doctor</Command>}
          </Empty>
        </div>
      )}
    </>
  );
}
