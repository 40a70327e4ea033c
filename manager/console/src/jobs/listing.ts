// Filters, sorts and groups the jobs as the address says. The table gets only the rows in view,
// since making its row objects for 50,000 jobs at each change would stall the page.
import type { Job } from "../api/jobList";

export const FIELDS = ["phase", "namespace", "queue", "cluster", "submitter"] as const;
export type Field = (typeof FIELDS)[number];

export const runSeconds = (job: Job, now: number) =>
  job.runSeconds + (job.runsSince ? (now - Date.parse(job.runsSince)) / 1000 : 0);

const SORT_KEYS = new Map<string, (job: Job, now: number) => string | number>([
  ...([...FIELDS, "job", "gpus", "priority"] as const).map(
    (name) => [name, (job: Job) => job[name]] as const,
  ),
  ["age", (job) => -Date.parse(job.created)],
  ["ran", runSeconds],
]);

export interface Order {
  id: string;
  desc: boolean;
}

export function orderIn(params: URLSearchParams): Order {
  const given = params.get("sort") ?? "";
  const id = given.replace(/^-/, "");
  return SORT_KEYS.has(id) ? { id, desc: id !== given } : { id: "age", desc: false };
}

export const groupingIn = (params: URLSearchParams) =>
  FIELDS.find((field) => field === params.get("group"));

export function sorted(jobs: Job[], { id, desc }: Order): Job[] {
  const keyOf = SORT_KEYS.get(id)!;
  const now = Date.now();
  const sign = desc ? -1 : 1;
  return jobs
    .map((job) => ({ job, key: keyOf(job, now) }))
    .sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0))
    .map((each) => each.job);
}

export function filtered(jobs: Job[], params: URLSearchParams): Job[] {
  const words = (params.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const wanted = FIELDS.flatMap((field) => {
    const value = params.get(field);
    // A submitter's name may hold a comma.
    return value ? [{ field, values: field === "submitter" ? [value] : value.split(",") }] : [];
  });
  return jobs.filter(
    (job) =>
      wanted.every(({ field, values }) => values.includes(job[field])) &&
      words.every((word) => job.text.includes(word)),
  );
}

export interface Group {
  key: string;
  name: string;
  jobs: Job[];
  gpus: number;
  isOpen: boolean;
}

export type Line = Job | Group;

export const isGroup = (line: Line): line is Group => "jobs" in line;

/** Each group's heading, and under it its jobs if it is open. */
export function grouped(jobs: Job[], field: Field, open: string[]): Line[] {
  const groups = [...Map.groupBy(jobs, (job) => job[field])].sort(([a], [b]) => a.localeCompare(b));
  return groups.flatMap(([name, members]): Line[] => {
    const isOpen = open.includes(name);
    const gpus = members.reduce((total, job) => total + job.gpus, 0);
    const heading: Line[] = [{ key: `group ${name}`, name, jobs: members, gpus, isOpen }];
    return isOpen ? heading.concat(members) : heading;
  });
}

export function valuesOf(jobs: Job[], field: Field): string[] {
  const values = new Set<string>();
  for (const job of jobs) values.add(job[field]);
  values.delete("");
  return [...values].sort();
}
