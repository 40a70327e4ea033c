// Each command's flags, help and examples.
#include "manager/kubectl/commands/commands.h"

namespace kferry::kubectl {
namespace {

Flag output(std::vector<std::string> formats) {
  Flag flag{"--output", "-o", &Options::output, "The output's format", "FORMAT"};
  flag.choices = std::move(formats);
  flag.choices.emplace_back("jsonpath=");
  return flag;
}

Flag selector(std::string_view help) {
  return {"--selector", "-l", &Options::selector, help, "SELECTOR"};
}

Flag worker_selector() { return selector("Only workers whose MultiKueueCluster has these labels"); }

Flag watch() { return {"--watch", "-w", &Options::watch, "Go on, and show what changes"}; }

Flag dry_run() {
  return {.name = "--dry-run",
          .target = &Options::dry_run,
          .help = "Change nothing; with =server, have the servers check each change",
          .choices = {"none", "client", "server"},
          .bare_value = "client"};
}

Flag worker_context(std::string_view help) {
  return {"--worker-context", "", &Options::worker_context, help, "CONTEXT", Completes::Contexts};
}

Flag pod() { return {"--pod", "", &Options::pod, "One of the Pods that `pods` lists", "NAME"}; }

Flag container() {
  return {"--container", "-c", &Options::container, "The container; by default the Pod's first",
          "NAME"};
}

Flag through_context() {
  return worker_context("Your own context for the worker, in place of the way through the hub");
}

Flag worker_namespace() {
  return {"--worker-namespace", "", &Options::worker_namespace,
          "The agent's namespace (kueue-system)", "NAMESPACE"};
}

Command for_workers(std::string_view name, std::string_view help, Result<void> (*run)(Session&),
                    std::vector<Flag> flags, std::string_view examples) {
  flags.push_back(worker_selector());
  return {
      name,    help, run, "WORKER", "The names of workers", Completes::Workers, std::move(flags),
      examples};
}

Command for_jobs(std::string_view name, std::string_view help, Result<void> (*run)(Session&),
                 std::vector<Flag> flags, std::string_view examples,
                 std::string_view argument_help = "Such as job/train") {
  flags.insert(flags.begin(), selector("Only jobs with these labels"));
  return {name, help, run, "JOB", argument_help, Completes::Jobs, std::move(flags), examples};
}

}  // namespace

const std::vector<Flag> kGlobalFlags{
    {"--kubeconfig", "", &Options::kubeconfig, "Default: $KUBECONFIG, then ~/.kube/config", "FILE",
     Completes::Files},
    {"--context", "", &Options::context, "The hub's context; by default the current one", "CONTEXT",
     Completes::Contexts},
    {"--user", "", &Options::user, "The kubeconfig's user for the hub; by default the context's",
     "NAME"},
    {"--token", "", &Options::token, "A bearer token for the hub, in place of that user", "TOKEN"},
    {"--as", "", &Options::as_user, "The user to impersonate on the hub", "USER"},
    {"--as-group", "", &Options::as_groups, "A group to impersonate; it can be repeated", "GROUP"},
    {"--namespace", "-n", &Options::ns, "The jobs' namespace; by default the context's",
     "NAMESPACE", Completes::Namespaces},
    {"--system-namespace", "", &Options::system_namespace, "The manager's namespace (kueue-system)",
     "NAMESPACE", Completes::Namespaces},
    {"--request-timeout", "", &Options::request_timeout,
     "How long to wait for each answer, up to 30s", "DURATION"}};

const std::vector<Command> kCommands{
    {.name = "status",
     .help = "Show each worker's connection and load, and each queue's backlog",
     .run = run_status,
     .flags = {output({"wide", "json", "yaml"}), worker_selector(), watch()},
     .examples =
         "kubectl kferry status\nkubectl kferry status -o wide   # a bar for every resource"},

    {.name = "ui",
     .help = "Open a live page with the workers, queues, jobs and usage",
     .run = run_ui,
     .flags = {{"--port", "", &Options::port, "The port on 127.0.0.1; by default any free one",
                "PORT"},
               {"--no-open", "", &Options::no_open, "Only print the address, and open no browser"}},
     .examples = "kubectl kferry ui\nkubectl kferry ui --port 8090 --no-open"},

    {"get",
     "List jobs with their queue, phase and cluster",
     run_get,
     "JOB",
     "Only these, such as job/train",
     Completes::Jobs,
     {{"--all-namespaces", "-A", &Options::all_namespaces, "List every namespace"},
      selector("Only jobs with these labels"),
      {"--mine", "", &Options::mine, "Only jobs that you submitted"},
      output({"wide", "json", "yaml", "name"}),
      {"--no-headers", "", &Options::no_headers, "Leave out the first line"},
      watch()},
     "kubectl kferry get -A\nkubectl kferry get -l team=vision -o wide\nkubectl kferry get "
     "job/train -w"},

    {"explain",
     "Say why a job is where it is, and what happens next",
     run_explain,
     "JOB",
     "Such as job/train, pod/test or podgroup/ring",
     Completes::Jobs,
     {output({"json", "yaml"})},
     "kubectl kferry explain job/train\nkubectl kferry explain statefulset/db -n shop"},

    {.name = "try",
     .help =
         "Say where and when a job would start, and whom it would preempt, without submitting it",
     .run = run_try,
     .flags = {{"--filename", "-f", &Options::filename,
                "The job's manifest, or - for the standard input (required)", "FILE",
                Completes::Files},
               output({"json", "yaml"})},
     .examples = "kubectl kferry try -f job.yaml"},
    {.name = "usage",
     .help = "Show the resource-hours of the namespaces that you may see, and their cost",
     .run = run_usage,
     .flags =
         {{"--since", "", &Options::since,
           "The first day, such as 2026-03-01, or how many days up to today (30d)", "DAY"},
          {"--until", "", &Options::until, "The last day (today)", "DAY"},
          {"--by", "", &Options::by,
           "Some of day, namespace, submitter, queue, clusterQueue, cluster and flavor (namespace)",
           "LIST"},
          {"--all-namespaces", "-A", &Options::all_namespaces, "As without -n"},
          output({"json", "yaml", "csv"})},
     .examples =
         "kubectl kferry usage --since 30d --by namespace,flavor\n"
         "kubectl kferry usage --since 2026-03-01 --until 2026-03-31 --by day,submitter -o csv"},
    {"logs",
     "Print a job's output, from wherever it runs",
     run_logs,
     "JOB",
     "Such as job/train, or pod/NAME for one of its Pods",
     Completes::Jobs,
     {{"--follow", "-f", &Options::follow,
       "Wait for the job to start, and print until it ends, wherever it moves"},
      pod(),
      container(),
      {"--all-containers", "", &Options::all_containers, "Read every container"},
      {"--all-pods", "", &Options::all_pods, "Read every Pod that has started"},
      {"--prefix", "", &Options::prefix, "Begin each line with its Pod and container"},
      {"--previous", "-p", &Options::previous, "Read the container's run before this one"},
      {"--timestamps", "", &Options::timestamps, "Begin each line with its time"},
      {"--tail", "", &Options::tail, "Only this many of the last lines", "LINES"},
      {"--since", "", &Options::since, "Only lines newer than this, such as 5m", "DURATION"},
      {"--pod-running-timeout", "", &Options::pod_running_timeout,
       "How long -f waits for a start (no limit)", "DURATION"},
      through_context()},
     "kubectl kferry logs -f job/train\nkubectl kferry logs podgroup/ring --all-pods --tail 20"},

    {"pods",
     "List a job's Pods and their Events, wherever it runs",
     run_pods,
     "JOB",
     "Such as job/train",
     Completes::Jobs,
     {output({"wide", "json", "yaml", "name"}), through_context()},
     "kubectl kferry pods job/train"},

    {"exec",
     "Run a command in a job's container, wherever it runs",
     run_exec,
     "JOB",
     "Such as job/train, and then -- and the command",
     Completes::Jobs,
     {pod(),
      container(),
      {"--stdin", "-i", &Options::passes_input, "Pass on the standard input"},
      {"--tty", "-t", &Options::tty, "That input is a terminal"},
      through_context()},
     "kubectl kferry exec job/train -- nvidia-smi\nkubectl kferry exec -it job/train -- sh"},

    {"port-forward",
     "Forward local ports to a job's Pod, wherever it runs",
     run_port_forward,
     "JOB",
     "Such as job/train, and then each [LOCAL:]PORT",
     Completes::Jobs,
     {pod(),
      {"--address", "", &Options::address, "The addresses to listen on (localhost)", "LIST"},
      through_context()},
     "kubectl kferry port-forward job/train 6006"},

    for_jobs("wait", "Show how jobs get on, and fail unless they all succeed", run_wait,
             {{"--timeout", "", &Options::timeout, "How long to wait (no limit)", "DURATION"}},
             "kubectl kferry wait job/train && ./evaluate\nkubectl kferry wait -l sweep=lr"),
    for_jobs("stop", "Stop jobs and free their quota, until they are resumed", run_stop,
             {dry_run()}, "kubectl kferry stop job/train"),
    for_jobs("resume", "Queue stopped or deactivated jobs again, with their progress", run_resume,
             {dry_run()}, "kubectl kferry resume job/train"),
    for_jobs("cancel", "Delete jobs, wherever they run", run_cancel, {dry_run()},
             "kubectl kferry cancel -l sweep=lr --dry-run"),
    for_jobs("priority", "Give jobs another priority class, without a restart", run_priority,
             {dry_run()},
             "kubectl kferry priority job/train urgent\nkubectl kferry priority -l sweep=lr low",
             "Such as job/train, and then a WorkloadPriorityClass"),
    for_jobs("move", "Restart jobs on another worker, once that has room", run_move,
             {{"--to", "", &Options::to, "The worker (required)", "WORKER", Completes::Workers},
              {"--wait", "", &Options::wait, "Wait until they have moved (true)"},
              {"--timeout", "", &Options::timeout, "How long to wait (no limit)", "DURATION"},
              dry_run()},
             "kubectl kferry move job/train --to worker-2"),

    {"join",
     "Give the hub an account on a cluster, and make that a worker",
     run_join,
     "NAME",
     "The worker's name on the hub",
     Completes::Nothing,
     {worker_context("Your context for the worker (required)"),
      {"--worker-server", "", &Options::worker_server,
       "The worker's address as the hub reaches it, if not the context's", "URL"},
      worker_namespace(),
      {"--account", "", &Options::account, "The ServiceAccount to make or use there (kferry-hub)",
       "NAME"},
      {"--propagate", "", &Options::propagate,
       "Also let the hub copy these: ConfigMap, Secret, Service, ResourceClaimTemplate", "KINDS"},
      {"--exec", "", &Options::exec,
       "Also let the hub's users exec into their Pods, and forward ports"},
      {"--add-to", "", &Options::add_to, "List the worker in this MultiKueueConfig", "CONFIG",
       Completes::Configs},
      {"--overwrite", "", &Options::overwrite,
       "Replace credentials that the hub has under this name"},
      {"--rotate", "", &Options::rotate,
       "Give the hub a new token for this worker, and revoke the old one"},
      {"--wait", "", &Options::wait, "Wait until the hub is connected (true)"},
      {"--timeout", "", &Options::timeout, "How long to wait (30s)", "DURATION"},
      dry_run(),
      output({"json", "yaml"})},
     "kubectl kferry join east --worker-context east-admin --add-to workers\nkubectl kferry "
     "join east --worker-context east-admin --dry-run -o yaml"},

    for_workers("cordon", "Send a worker no new jobs", run_cordon, {dry_run()},
                "kubectl kferry cordon worker-1"),
    for_workers("uncordon", "Send a worker jobs again, after cordon or drain", run_uncordon,
                {dry_run()}, "kubectl kferry uncordon -l region=eu"),

    for_workers(
        "drain", "Cordon a worker, and move its jobs elsewhere", run_drain,
        {{"--force", "", &Options::force, "Also evict the jobs that can run nowhere else"},
         {"--evict", "", &Options::evict, "With =false, only cordon and let the jobs end (true)"},
         {"--wait", "", &Options::wait, "Wait until all jobs have left (true)"},
         {"--timeout", "", &Options::timeout, "How long to wait (no limit)", "DURATION"},
         dry_run()},
        "kubectl kferry drain worker-1 --dry-run\nkubectl kferry drain worker-1 --timeout 10m\n"
        "kubectl kferry drain worker-1 --evict=false"),

    {"abandon",
     "Declare a lost worker dead, and let its jobs start elsewhere",
     run_abandon,
     "WORKER",
     "The worker's name",
     Completes::Workers,
     {{"--yes", "-y", &Options::yes, "Do not ask. A job that still runs there will run twice"},
      {"--wait", "", &Options::wait, "Wait until all jobs have left (true)"},
      {"--timeout", "", &Options::timeout, "How long to wait (no limit)", "DURATION"},
      dry_run()},
     "kubectl kferry abandon worker-1 --dry-run\nkubectl kferry abandon worker-1"},

    for_workers("doctor", "Find what the hub and the workers lack, and say how to mend it",
                run_doctor,
                {worker_context("Your context for the one worker that is named"),
                 worker_namespace(), output({"json", "yaml"})},
                "kubectl kferry doctor\nkubectl kferry doctor worker-1 -n team   # only that "
                "namespace's queues")};

}  // namespace kferry::kubectl
