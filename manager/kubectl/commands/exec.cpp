// `kubectl kferry exec` and `port-forward`. They find the Pod and the way to it, and leave
// terminals and streams to kubectl itself.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/job_pods.h"
#include "manager/kubectl/output/terminal.h"
#include "manager/report/job_view.h"

namespace kferry::kubectl {
namespace {

// Returns only if it fails.
Result<void> become_kubectl(const Session& session, const PodAccess& access,
                            std::vector<std::string> words) {
  kube::Credentials credentials = access.server->credentials();
  credentials.server += access.prefix;
  // In memory, so that no credential is on a disk or a command line.
  const std::string kubeconfig = kube::kubeconfig_of("job", credentials).dump();
  const int file = memfd_create("kubeconfig", 0);
  if (file < 0 || write(file, kubeconfig.data(), kubeconfig.size()) != std::ssize(kubeconfig))
    return invalid("cannot pass on the credentials: {}", std::strerror(errno));
  // It would else keep a folder of discovery for each job.
  words.insert(words.begin(), {"kubectl", fmt::format("--kubeconfig=/proc/self/fd/{}", file),
                               "--cache-dir=/dev/null", "--namespace=" + session.ns});
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  std::signal(SIGPIPE, SIG_DFL);
  execvp(arguments.front(), arguments.data());
  return invalid("cannot run kubectl: {}", std::strerror(errno));
}

// The Pod's name goes between `command` and `rest`.
Result<void> run_in_pod(Session& session, std::span<const std::string> job_words,
                        std::string_view command, std::vector<std::string> rest) {
  JobPods job(session, TRY(Target::parse_one(job_words)));
  TRY(job.refresh());
  for (const Workload* workload : job.placed()) {
    std::vector<Document> pods = TRY(job.pods_of(*workload));
    std::erase_if(pods, [](const Document& pod) {
      const std::string& phase = pod.json.at("status.phase").str();
      // An init container runs while its Pod is pending.
      return !is_dns_name(pod.meta.key.name) || pod.json.at("spec.nodeName").empty() ||
             (phase != "Running" && phase != "Pending");
    });
    if (pods.empty()) continue;
    const Document& pod = *std::ranges::min_element(pods, {}, [](const Document& each) {
      return std::tuple(each.json.at("status.phase").str() != "Running", each.meta.deleting,
                        each.meta.key.name);
    });
    if (pods.size() > 1)
      print_stderr(fmt::format("Found {} Pods on {}, using pod/{}", pods.size(),
                               report::cluster_of(*workload), pod.meta.key.name));
    rest.insert(rest.begin(), {std::string(command), "pod/" + pod.meta.key.name});
    return become_kubectl(session, job.access_to(*workload), std::move(rest));
  }
  const std::string& named = session.options.pod;
  return invalid("no Pod {}is running: {}", named.empty() ? "" : named + " ", job.phase());
}

}  // namespace

Result<void> run_exec(Session& session) {
  const Options& options = session.options;
  if (options.command.empty())
    return invalid("give the command after --, as in: exec job/train -- nvidia-smi");
  std::vector<std::string> rest{fmt::format("--stdin={}", options.passes_input),
                                fmt::format("--tty={}", options.tty),
                                "--container=" + options.container, "--"};
  rest.insert(rest.end(), options.command.begin(), options.command.end());
  return run_in_pod(session, options.arguments, "exec", std::move(rest));
}

Result<void> run_port_forward(Session& session) {
  const Options& options = session.options;
  if (options.arguments.size() < 2)
    return invalid("name a job and then ports, as in: port-forward job/train 6006");
  std::vector<std::string> rest{
      "--address=" + (options.address.empty() ? "localhost" : options.address), "--"};
  rest.insert(rest.end(), options.arguments.begin() + 1, options.arguments.end());
  return run_in_pod(session, std::span(options.arguments).first(1), "port-forward",
                    std::move(rest));
}

}  // namespace kferry::kubectl
