// Puts cohorts and queues in the order of their tree.
import type { Fleet, QueueStatus, Quota } from "../api/types";

export interface TreeNode {
  name: string;
  depth: number;
  /** Absent for a cohort. */
  queue?: QueueStatus;
  /** A cohort's is its own and that of everything under it. */
  quota: Quota[];
}

function sum(quotas: Quota[]): Quota[] {
  const groups = Map.groupBy(quotas, (each) => `${each.flavor} ${each.resource}`);
  return [...groups.values()].map((group) => ({
    flavor: group[0]!.flavor,
    resource: group[0]!.resource,
    nominal: group.reduce((total, each) => total + each.nominal, 0),
    reserved: group.reduce((total, each) => total + each.reserved, 0),
    borrowed: 0,
  }));
}

export function treeOf({ status, cohorts, clusterQueues }: Fleet): TreeNode[] {
  if (status.namespace)
    return status.queues.map((queue) => ({ name: queue.name, depth: 0, queue, quota: [] }));
  const states = new Map(status.queues.map((queue) => [queue.name, queue]));
  const objects = new Map(cohorts.map((cohort) => [cohort.name, cohort]));
  // A cohort needs no object of its own.
  const named = [
    ...cohorts.flatMap((each) => [each.name, each.parent]),
    ...clusterQueues.map((each) => each.cohort),
  ];
  const left = new Set(named.filter(Boolean).sort());

  const queuesOf = (cohort: string, depth: number) =>
    clusterQueues
      .filter((each) => each.cohort === cohort)
      .map(({ name, quota }): TreeNode => ({ name, depth, queue: states.get(name), quota }));
  const subtree = (name: string, depth: number): TreeNode[] => {
    if (!left.delete(name)) return [];
    const children = cohorts.filter((each) => each.parent === name);
    const below = [
      ...children.flatMap((each) => subtree(each.name, depth + 1)),
      ...queuesOf(name, depth + 1),
    ];
    const theirs = below.filter((each) => each.depth === depth + 1).flatMap((each) => each.quota);
    return [
      { name, depth, quota: sum([...(objects.get(name)?.quota ?? []), ...theirs]) },
      ...below,
    ];
  };
  const roots = [...left].filter((name) => !objects.get(name)?.parent);
  const trees = roots.flatMap((name) => subtree(name, 0));
  // Those that are left have a cycle among their parents.
  return [...trees, ...[...left].flatMap((name) => subtree(name, 0)), ...queuesOf("", 0)];
}
