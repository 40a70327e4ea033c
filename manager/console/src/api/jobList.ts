// Keeps the list of jobs, by asking only for what has changed.
import { useQuery } from "@tanstack/react-query";
import { get, secret } from "./client";
import type { JobChanges, JobRef, JobRow } from "./types";

export interface Job extends JobRow {
  key: string;
  /** What a search looks in, in lower case. */
  text: string;
}

interface JobList {
  /** Revisions count within one run of the plugin. */
  run: string;
  revision: number;
  byKey: Map<string, Job>;
  jobs: Job[];
}

const keyOf = (job: JobRef) => `${job.namespace}/${job.workload}`;
export const pathOf = (job: Omit<JobRef, "job">) => `/jobs/${job.namespace}/${job.workload}`;

function jobOf(row: JobRow): Job {
  const words = [
    `${row.namespace}/${row.job}`,
    row.queue,
    row.phase,
    row.cluster,
    row.submitter,
    row.why,
  ];
  return Object.assign(row, { key: keyOf(row), text: words.join(" ").toLowerCase() });
}

async function update(known: JobList | undefined, signal: AbortSignal): Promise<JobList> {
  const run = secret();
  const list = known?.run === run ? known : undefined;
  const changes = await get<JobChanges>("jobs", { since: String(list?.revision ?? 0) }, signal);
  if (changes.revision === list?.revision) return list;
  const byKey = new Map(changes.whole ? [] : list?.byKey);
  for (const key of changes.removed) byKey.delete(key);
  for (const job of changes.jobs.map(jobOf)) byKey.set(job.key, job);
  return { run, revision: changes.revision, byKey, jobs: [...byKey.values()] };
}

export function useJobs(): Job[] | undefined {
  return useQuery({
    queryKey: ["jobs"],
    queryFn: ({ client, queryKey, signal }) => update(client.getQueryData(queryKey), signal),
    refetchInterval: 1000,
    structuralSharing: false,
  }).data?.jobs;
}
