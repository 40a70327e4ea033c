// The frame of every screen, and what takes its place while there is nothing to show.
import { SearchX } from "lucide-react";
import { Link, Route, Switch } from "wouter";
import { useOverview } from "../api/polling";
import type { Fleet, Overview, Problem } from "../api/types";
import { ADVICE, Empty, Failed, Loading } from "../components/States";
import { Toasts } from "../components/Toast";
import { FleetScreen } from "../fleet/FleetScreen";
import { JobScreen } from "../job/JobScreen";
import { JobsScreen } from "../jobs/JobsScreen";
import { QueuesScreen } from "../queues/QueuesScreen";
import { UsageScreen } from "../usage/UsageScreen";
import { TopBar } from "./TopBar";

function Banner({ problem }: { problem: Problem }) {
  const { icon: Icon, title, advice } = ADVICE[problem.kind];
  return (
    <div className="banner" role="alert">
      <Icon size={16} />
      <p>
        <b>{title}.</b> This is what was last seen. {advice}
        <span className="cause">{problem.message}</span>
      </p>
    </div>
  );
}

function Screens({ overview, fleet }: { overview: Overview; fleet: Fleet }) {
  return (
    <Switch>
      <Route path="/">
        <FleetScreen overview={overview} fleet={fleet} />
      </Route>
      <Route path="/queues">
        <QueuesScreen fleet={fleet} />
      </Route>
      <Route path="/jobs">
        <JobsScreen onlyNamespace={fleet.status.namespace} />
      </Route>
      <Route path="/jobs/:namespace/:workload/:tab?">
        {(params) => <JobScreen key={`${params.namespace}/${params.workload}`} {...params} />}
      </Route>
      <Route path="/usage">
        <UsageScreen />
      </Route>
      <Route>
        <Empty icon={SearchX} title="There is no such page">
          <Link href="/">Go to the fleet</Link>
        </Empty>
      </Route>
    </Switch>
  );
}

export function App() {
  const { data: overview, problem: unanswered } = useOverview();
  const problem = unanswered ?? overview?.problem ?? undefined;
  const fleet = problem?.kind === "Secret" ? undefined : overview?.fleet;
  return (
    <Toasts>
      <button className="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to the content
      </button>
      <TopBar overview={overview} problem={problem} />
      {fleet && problem && <Banner problem={problem} />}
      <main tabIndex={-1}>
        {overview && fleet ? (
          <Screens overview={overview} fleet={fleet} />
        ) : problem ? (
          <Failed problem={problem} />
        ) : (
          <Loading what="the hub’s workers, queues and jobs" />
        )}
      </main>
    </Toasts>
  );
}
