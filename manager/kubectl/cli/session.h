// What every command starts with: the options, the caller's kubeconfig and the hub.
#pragma once

#include "common/api/federation.h"
#include "manager/kubectl/cli/options.h"
#include "manager/kubectl/cli/server.h"
#include "manager/kubectl/output/layout.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {

// Where a job's logs go, and the remarks on following them.
struct LogOutput {
  std::function<void(std::string_view)> write = print;
  std::function<void(std::string_view)> remark = print_stderr;
  bool is_terminal = output_is_terminal();
  // Following ends soon after this no longer holds.
  std::function<bool()> is_wanted = [] { return true; };
};

class Session {
 public:
  static Result<std::unique_ptr<Session>> open(const Options& options);
  Session(const Options& its_options, kube::Credentials credentials, Duration request_timeout);

  // Another cluster of the caller's kubeconfig.
  Result<std::unique_ptr<Server>> connect(const std::string& context, std::string name);
  WallTime now() const { return loop.now().wall; }
  // The namespace to list: empty under -A.
  std::string scope() const { return options.all_namespaces ? "" : ns; }
  // Those that lead to the hub, such as " --context hub", for commands that are suggested.
  std::string kubectl_flags() const;

  // --timeout, or else the command's default.
  Result<Duration> timeout(std::string_view by_default = "0s") const;

  Result<MultiKueueCluster> worker(const std::string& name);
  // The MultiKueueClusters that the arguments name, or else those that -l selects.
  Result<std::vector<MultiKueueCluster>> workers();
  // The same for a command that changes them, which needs one at least.
  Result<std::vector<MultiKueueCluster>> chosen_workers();

  // Heeds --dry-run. The action's intent is a verb, for the error.
  Result<void> write(Server& server, Action action) const;
  // Prints a line of `join`, whose argument is the worker's name.
  void report_write(const Server& server, const Kind& kind, const Key& key,
                    std::string_view outcome) const;

  const Options& options;
  const Style style;
  std::string ns;
  LogOutput log_output;
  kube::Loop loop;
  Server hub;
};

// A null value removes its annotation. It applies to any version of the object, since the manager's
// writes of the status do not matter to it.
Action annotate(const Kind& kind, const Key& key, Json annotations);

// The caller's name on the hub, as the webhook is told it.
Result<std::string> own_name(Server& hub);

std::vector<std::string> context_names(const Options& options);
// That of --context, or else the kubeconfig's. Empty if there is none.
std::string current_context(const Options& options);

// A flag's duration, where 0 stands for no limit.
Result<Duration> parse_limit(std::string_view flag, std::string_view text);

}  // namespace kferry::kubectl
