// The sandbox's clusters, as an administrator reaches them.
import { execFile } from "node:child_process";
import { promisify } from "node:util";

export const KUBECONFIG = process.env.KFERRY_E2E_KUBECONFIG ?? "";
const CONTROL = process.env.KFERRY_E2E_CONTROL ?? "";
if (!KUBECONFIG || !CONTROL) throw new Error("these tests need a sandbox; run `make console-test`");

async function run(program: string, words: string[], input = ""): Promise<string> {
  const running = promisify(execFile)(program, words, { env: { ...process.env, KUBECONFIG } });
  if (input) running.child.stdin?.end(input);
  return (await running).stdout.trim();
}

export const control = (words: string) => run(CONTROL, words.split(" "));
export const kubectl = (words: string, input?: string) => run("kubectl", words.split(" "), input);
export const plugin = (words: string) => run("kubectl-kferry", words.split(" "));
export const pluginJson = async <T>(words: string) =>
  JSON.parse(await plugin(`${words} -o json`)) as T;

interface JobOptions {
  script?: string;
  queue?: string;
  namespace?: string;
  annotations?: Record<string, string>;
  as?: string;
}

export async function submit(name: string, options: JobOptions = {}) {
  const {
    script = "sleep 3600",
    queue = "federated",
    namespace = "team",
    annotations,
    as,
  } = options;
  const container = {
    name: "main",
    image: "busybox",
    command: ["sh", "-c", script],
    resources: { requests: { cpu: "100m" } },
  };
  const job = {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name, namespace, annotations, labels: { "kueue.x-k8s.io/queue-name": queue } },
    spec: { template: { spec: { restartPolicy: "Never", containers: [container] } } },
  };
  await kubectl(
    `create -f -${as ? ` --as ${as} --as-group system:masters` : ""}`,
    JSON.stringify(job),
  );
}

export const removeJobs = () => kubectl("-n team delete jobs --all");
