import { ChevronLeft } from "lucide-react";
import { Link, useLocation } from "wouter";
import { pathOf } from "../api/jobList";
import { usePolled } from "../api/polling";
import type { Explanation } from "../api/types";
import { Badge } from "../components/Badge";
import { PageHeader } from "../components/Layout";
import { Loaded } from "../components/States";
import { Age } from "../components/Time";
import { JobActions } from "../jobs/JobActions";
import { listAddress } from "../jobs/lastAddress";
import { Logs } from "./Logs";
import { ManifestsTab } from "./Manifests";
import { PodsTab } from "./Pods";
import { Summary } from "./Summary";

const TABS = [
  ["", "Overview"],
  ["pods", "Pods"],
  ["logs", "Logs"],
  ["yaml", "YAML"],
] as const;

function Job({ job, tab }: { job: Explanation; tab: string }) {
  const [, navigate] = useLocation();
  const input = { namespace: job.namespace, workload: job.workload };
  const hasFinished = job.phase === "Succeeded" || job.phase === "Failed";
  const isStopped = job.phase === "OnHold" || job.phase === "Inactive";
  return (
    <>
      <PageHeader
        title={job.job}
        badge={<Badge>{job.phase}</Badge>}
        about={
          <>
            In namespace {job.namespace}
            {job.cluster && `, on ${job.cluster}`}, created{" "}
            <Age since={job.created} suffix=" ago" />
          </>
        }
      >
        <JobActions
          jobs={[job]}
          hidden={hasFinished ? ["stop", "resume", "priority"] : [isStopped ? "stop" : "resume"]}
          onDone={(action) => action === "cancel" && navigate(listAddress())}
        />
      </PageHeader>
      <nav className="tabs" aria-label="Parts of the job">
        {TABS.map(([path, name]) => (
          <Link
            key={path}
            href={pathOf(job) + (path && `/${path}`)}
            replace
            aria-current={tab === path ? "page" : undefined}
          >
            {name}
          </Link>
        ))}
      </nav>
      {tab === "" && <Summary job={job} />}
      {tab === "pods" && <PodsTab input={input} phase={job.phase} />}
      {tab === "logs" && <Logs input={input} />}
      {tab === "yaml" && <ManifestsTab input={input} />}
    </>
  );
}

export function JobScreen({
  namespace,
  workload,
  tab,
}: {
  namespace: string;
  workload: string;
  tab?: string;
}) {
  const explanation = usePolled<Explanation>("job", { namespace, workload }, 2);
  return (
    <>
      <Link className="back" href={listAddress()}>
        <ChevronLeft size={14} />
        Back to the list
      </Link>
      <Loaded from={explanation} what="the job">
        {(job) => <Job job={job} tab={TABS.find(([path]) => path === tab)?.[0] ?? ""} />}
      </Loaded>
    </>
  );
}
