// What manager/kubectl/console answers. Times are in RFC 3339.

export type ProblemKind =
  "Invalid" | "NotFound" | "Forbidden" | "Unavailable" | "Secret" | "Guard" | "Stopped";

export interface Problem {
  kind: ProblemKind;
  message: string;
}

export interface Worker {
  name: string;
  connection: string;
  since: string | null;
  service: string;
  version: string;
  running: number;
  waiting: number;
  problems: string[];
}

export interface QueueStatus {
  name: string;
  state: string;
  federated: boolean | null;
  running: number;
  offered: number;
  pending: number;
  oldest: string | null;
  problem: string;
}

export interface Hold {
  job: string;
  cluster?: string;
  since: string;
  freeBy?: string;
}

/** As `kubectl kferry status -o json`. */
export interface Status {
  namespace?: string;
  workers: Worker[];
  queues: QueueStatus[];
  lostWorkers: { name: string; jobs: number; command: string }[];
  holds: Hold[];
  jobsWithoutQueue: number;
}

export interface Use {
  flavor: string;
  resource: string;
  reserved: number;
}

export interface Quota extends Use {
  nominal: number;
  borrowed: number;
  borrowingLimit?: number;
  lendingLimit?: number;
}

export interface Fleet {
  status: Status;
  workerQuota: { cluster: string; resource: string; nominal: number; reserved: number }[];
  use: (Use & { cluster: string })[];
  cohorts: { name: string; parent: string; quota: Quota[] }[];
  clusterQueues: { name: string; cohort: string; quota: Quota[] }[];
  localQueues: { namespace: string; name: string; clusterQueue: string; use: Use[] }[];
}

export interface Overview {
  viewer: { user: string; server: string; flags: string; mayChangeWorkers: boolean } | null;
  problem: Problem | null;
  managerAbsence: string;
  fleet: Fleet | null;
}

export interface JobRef {
  namespace: string;
  workload: string;
  job: string;
}

/** As `kubectl kferry get -o json`. */
export interface JobView extends JobRef {
  queue: string;
  clusterQueue: string;
  phase: string;
  cluster: string;
  attempts: number;
  priority: number;
  created: string;
  submitter: string;
  gpus: number;
  runSeconds: number;
  command?: string;
}

export interface JobRow extends JobView {
  why: string;
  /** If set, `runSeconds` leaves out the time since. */
  runsSince?: string;
}

export interface JobChanges {
  revision: number;
  whole: boolean;
  jobs: JobRow[];
  removed: string[];
}

export interface WaitingJob extends JobView {
  place: number;
  starts?: string;
}

export interface Attempt {
  cluster: string;
  start: string;
  end?: string;
  outcome: string;
  reason?: string;
}

/** As `kubectl kferry explain -o json`. */
export interface Explanation extends JobView {
  cause: string;
  starts?: string;
  holds?: string;
  pods: number;
  requests: Record<string, string> | null;
  shortages: string[];
  fellBackFrom?: string;
  position?: { place: number; length: number };
  preemptor?: { namespace: string; job: string; queue: string };
  lastFailure?: {
    cluster: string;
    pod: string;
    container: string;
    reason: string;
    time: string;
    exitCode?: number;
  };
  clusters: { name: string; verdict: string; message: string }[];
  history: { time: string; reason: string; message: string }[];
  timeline: Attempt[];
  next: { message: string; command?: string };
}

export interface Pod {
  name: string;
  cluster: string;
  state: string;
  failing: boolean;
  ready: string;
  restarts: number;
  created: string;
  node: string;
  containers: string[];
  initContainers: string[];
}

export interface PodEvent {
  time: string;
  object: string;
  reason: string;
  message: string;
}

export interface Pods {
  pods: Pod[];
  events: PodEvent[];
  eventsProblem?: string;
}

export interface Manifests {
  manifests: { kind: string; name: string; yaml: string }[];
  problem?: string;
}

export interface LogPiece {
  data: string;
  next: number;
  skipped: number;
  remark: string;
  ended: boolean;
  error?: Problem;
}

export interface DrainPlan {
  moving: string[];
  ending: string[];
  stranded: string[];
  refused: boolean;
  problem: string;
}

export type Dimension = "namespace" | "submitter" | "queue" | "cluster" | "flavor";

export interface Hours {
  succeeded: number;
  failed: number;
  lost: number;
  running: number;
  total: number;
  cost?: number;
}

export interface UsageRow extends Hours, Partial<Record<Dimension | "day", string>> {
  resource: string;
  unit: string;
}

/** As `kubectl kferry usage -o json`. */
export interface Usage {
  since: string;
  until: string;
  rows: UsageRow[];
  problems?: string[];
  budgets?: { clusterQueue: string; state: string; message: string }[];
}
