// What somebody should look at, the worst first.
import { CircleAlert, CircleCheck, TriangleAlert } from "lucide-react";
import { Link } from "wouter";
import type { Job } from "../api/jobList";
import { usePolled } from "../api/polling";
import type { Fleet, Status, Usage } from "../api/types";
import { Command } from "../components/Command";
import { Card } from "../components/Layout";
import { capitalized, count } from "../format";

interface Item {
  tone: "bad" | "warning";
  title: string;
  detail: string;
  command?: string;
  link?: [name: string, href: string];
}

function aboutWorkers({ workers, lostWorkers }: Status): Item[] {
  const items = lostWorkers.map(({ name, jobs, command }): Item => ({
    tone: "bad",
    title: `${name} is lost, with ${count(jobs, "job")}`,
    detail: "They wait for it to return. If it is dead, let them start elsewhere:",
    command,
  }));
  for (const { name, connection, service, problems } of workers) {
    const detail = problems.join(" ");
    const command = `kubectl kferry doctor ${name}`;
    if (connection !== "Connected")
      items.push({ tone: "bad", title: `${name} is not connected`, detail, command });
    else if (detail)
      items.push({ tone: "warning", title: `${name} has a problem`, detail, command });
    if (service)
      items.push({
        tone: "warning",
        title: `${name} is ${service.toLowerCase()}`,
        detail: "It gets no new jobs until it is uncordoned.",
      });
  }
  return items;
}

function aboutQueues({ queues, jobsWithoutQueue }: Status, usage?: Usage): Item[] {
  const items: Item[] = [];
  for (const { name, state, problem } of queues) {
    const link: Item["link"] = ["See the queue", `/queues?queue=${name}`];
    if (problem)
      items.push({ tone: "bad", title: `Queue ${name} is inactive`, detail: problem, link });
    if (state === "Stopped")
      items.push({
        tone: "warning",
        title: `Queue ${name} is stopped`,
        detail: "Its stopPolicy lets it admit no jobs.",
        link,
      });
  }
  for (const { clusterQueue, state, message } of usage?.budgets ?? []) {
    if (state === "WithinBudget") continue;
    const isHeld = state !== "Nearing";
    items.push({
      tone: isHeld ? "bad" : "warning",
      title: `Queue ${clusterQueue} ${isHeld ? "is held by" : "nears the end of"} its budget`,
      detail: message,
      link: ["See the usage", "/usage?by=queue"],
    });
  }
  if (jobsWithoutQueue > 0)
    items.push({
      tone: "bad",
      title: `${count(jobsWithoutQueue, "job")} without a queue`,
      detail: "Create the missing LocalQueue, or change the label kueue.x-k8s.io/queue-name.",
      link: ["See the jobs", "/jobs?phase=Pending&group=queue"],
    });
  return items;
}

function aboutJobs(jobs: Job[]): Item[] {
  const rejected = jobs.filter((job) => job.phase === "Rejected").length;
  if (rejected === 0) return [];
  return [
    {
      tone: "warning",
      title: `${count(rejected, "job")} that no worker will take`,
      detail: "Each job’s page has the workers’ reasons.",
      link: ["See the jobs", "/jobs?phase=Rejected"],
    },
  ];
}

export function Attention({
  fleet,
  jobs,
  managerAbsence,
  flags,
}: {
  fleet: Fleet;
  jobs: Job[];
  managerAbsence: string;
  /** Those that make a command reach this hub. */
  flags: string;
}) {
  const usage = usePolled<Usage>("usage", { since: "1d", by: "queue" }, 60).data;
  const items = [
    ...aboutWorkers(fleet.status),
    ...aboutQueues(fleet.status, usage),
    ...aboutJobs(jobs),
  ];
  items.sort((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad"));
  if (managerAbsence)
    items.unshift({
      tone: "bad",
      title: "The manager is not running",
      detail: `${managerAbsence}, so this page may be out of date.`,
      command: "kubectl kferry doctor",
    });
  if (items.length === 0)
    return (
      <p className="note good">
        <CircleCheck size={16} />
        Nothing needs attention.
      </p>
    );
  return (
    <Card title="Needs attention" aside={<span className="tag">{items.length}</span>}>
      <ul className="attention">
        {items.map(({ tone, title, detail, command, link }) => (
          <li key={title} className={tone}>
            {tone === "bad" ? <CircleAlert size={16} /> : <TriangleAlert size={16} />}
            <div>
              <b>{title}</b>
              <p className="muted">{capitalized(detail)}</p>
            </div>
            {command && <Command>{command + flags}</Command>}
            {link && <Link href={link[1]}>{link[0]}</Link>}
          </li>
        ))}
      </ul>
    </Card>
  );
}
