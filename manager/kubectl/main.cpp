// kubectl-kferry: tells where jobs are and why they wait, from the hub alone.
#include <CLI/CLI.hpp>
#include <cstdlib>

#include "common/api/text.h"
#include "common/api/version.h"
#include "common/kube/client.h"
#include "common/kube/url.h"
#include "manager/kubectl/job_table.h"

namespace kferry::kubectl {
namespace {

struct Options {
  std::string kubeconfig;
  std::string context;
  std::string ns;
  bool all_namespaces = false;
};

std::string default_kubeconfig() {
  const char* listed = std::getenv("KUBECONFIG");
  if (listed != nullptr && *listed != '\0') return listed;
  const char* home = std::getenv("HOME");
  return fmt::format("{}/.kube/config", home != nullptr ? home : "");
}

Result<std::vector<Workload>> list_workloads(kube::Credentials credentials, const std::string& ns) {
  kube::Loop loop;
  kube::Client client(loop, std::move(credentials));
  std::vector<Workload> workloads;
  std::string next;
  do {
    std::optional<Result<Json>> page;
    const kube::Handle call = client.call(
        {.path = fmt::format("{}?limit=500&continue={}",
                             kube::path_of(kinds::kWorkload, {.ns = ns}), url_escape(next))},
        [&](Result<Json> answer) { page = std::move(answer); });
    loop.run_until([&] { return page.has_value(); });
    if (!*page && page->error().kind == Failure::NotFound) {
      return invalid("this cluster has no Workloads; install the chart kferry-crds");
    }
    if (!*page) return within("cannot list workloads", page->error());
    for (const Json& item : (**page)["items"].items()) workloads.push_back(Workload::decode(item));
    next = (*page)->at("metadata.continue").str();
  } while (!next.empty());
  return workloads;
}

Result<void> get(const Options& options) {
  Result<kube::Credentials> credentials =
      kube::load_kubeconfig(options.kubeconfig, options.context);
  if (!credentials) return std::unexpected(credentials.error());
  std::string ns = options.ns.empty() ? credentials->default_namespace : options.ns;
  if (ns.empty()) ns = "default";
  const auto workloads = list_workloads(std::move(*credentials), options.all_namespaces ? "" : ns);
  if (!workloads) return std::unexpected(workloads.error());
  if (workloads->empty()) {
    fmt::print(stderr, "No jobs found{}.\n",
               options.all_namespaces ? "" : " in namespace " + printable(ns));
    return {};
  }
  fmt::print("{}",
             job_table(*workloads, options.all_namespaces ? Namespaces::All : Namespaces::One));
  return {};
}

int run(int argc, char** argv) {
  Options options{.kubeconfig = default_kubeconfig()};
  CLI::App app{"Shows where kferry's jobs are, and why they wait.", "kubectl kferry"};
  app.set_version_flag("--version", fmt::format("kubectl-kferry {}", kVersion));
  app.add_option("--kubeconfig", options.kubeconfig, "Default: $KUBECONFIG, then ~/.kube/config");
  app.add_option("--context", options.context, "The kubeconfig's context to use");
  app.add_option("-n,--namespace", options.ns, "Default: the context's");
  app.add_flag("-A,--all-namespaces", options.all_namespaces, "List every namespace");
  app.add_subcommand("get", "List jobs with their queue, state and cluster")->fallthrough();
  app.require_subcommand(1);
  CLI11_PARSE(app, argc, argv);
  const Result<void> outcome = get(options);
  if (!outcome) fmt::print(stderr, "error: {}\n", printable(outcome.error().message));
  return outcome ? 0 : 1;
}

}  // namespace
}  // namespace kferry::kubectl

int main(int argc, char** argv) {
  try {
    return kferry::kubectl::run(argc, argv);
  } catch (const std::exception& error) {
    // fmt throws when the output is closed, as by `| head`.
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
