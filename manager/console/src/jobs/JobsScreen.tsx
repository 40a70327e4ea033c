import { Inbox, SearchX } from "lucide-react";
import { useDeferredValue, useMemo, useState } from "react";
import { Link, useSearchParams } from "wouter";
import { useJobs, type Job } from "../api/jobList";
import { Command } from "../components/Command";
import { PageHeader } from "../components/Layout";
import { Empty, Loading } from "../components/States";
import { useAddress } from "../components/useAddress";
import { count, number } from "../format";
import { Filters } from "./Filters";
import { JobActions } from "./JobActions";
import { JobTable } from "./JobTable";
import { useRememberedAddress } from "./lastAddress";
import { filtered, grouped, groupingIn, orderIn, sorted } from "./listing";

function NoJobs() {
  return (
    <Empty icon={Inbox} title="No jobs yet">
      <p>A job appears here as soon as it has the label of a queue.</p>
      <Command>kueue.x-k8s.io/queue-name: QUEUE</Command>
    </Empty>
  );
}

function NoMatch() {
  return (
    <Empty icon={SearchX} title="No job matches">
      <Link href="/jobs">Clear the search and the filters</Link>
    </Empty>
  );
}

function useListing(jobs: Job[]) {
  const params = useDeferredValue(useSearchParams()[0]);
  const { id, desc } = orderIn(params);
  const inOrder = useMemo(() => sorted(jobs, { id, desc }), [jobs, id, desc]);
  return useMemo(() => {
    const matching = filtered(inOrder, params);
    const field = groupingIn(params);
    return { matching, lines: field ? grouped(matching, field, params.getAll("open")) : matching };
  }, [inOrder, params]);
}

function JobList({ jobs, onlyNamespace }: { jobs: Job[]; onlyNamespace?: string }) {
  const [params, change] = useAddress();
  useRememberedAddress(params);
  const { matching, lines } = useListing(jobs);
  const [keys, setKeys] = useState<ReadonlySet<string>>(new Set());
  // What a filter hides is never changed.
  const selected = useMemo(
    () => (keys.size > 0 ? matching.filter((job) => keys.has(job.key)) : []),
    [matching, keys],
  );
  const total = count(jobs.length, "job") + (onlyNamespace ? ` in namespace ${onlyNamespace}` : "");
  return (
    <>
      <PageHeader
        title="Jobs"
        about={matching.length === jobs.length ? total : `${number(matching.length)} of ${total}`}
      >
        {selected.length > 0 && (
          <button className="quiet" title="Clear the selection" onClick={() => setKeys(new Set())}>
            {number(selected.length)} selected
          </button>
        )}
        <JobActions jobs={selected} onDone={() => setKeys(new Set())} />
      </PageHeader>
      <Filters jobs={jobs} hasNamespaces={!onlyNamespace} />
      <div className="card fill">
        {lines.length > 0 ? (
          <JobTable
            lines={lines}
            jobs={matching}
            hasNamespaces={!onlyNamespace}
            order={orderIn(params)}
            onOrder={({ id, desc }) => change({ sort: (desc ? "-" : "") + id })}
            selected={keys}
            onSelect={setKeys}
          />
        ) : jobs.length > 0 ? (
          <NoMatch />
        ) : (
          <NoJobs />
        )}
      </div>
    </>
  );
}

export function JobsScreen({ onlyNamespace }: { onlyNamespace?: string }) {
  const jobs = useDeferredValue(useJobs());
  return jobs ? <JobList jobs={jobs} onlyNamespace={onlyNamespace} /> : <Loading what="the jobs" />;
}
