// The scenarios that add what the side-by-side table leaves out: distance, Pods and Pod groups.
#include <boost/algorithm/string/replace.hpp>
#include <list>

#include "common/api/federation.h"
#include "common/base/text.h"
#include "e2e/bench/delayed_link.h"
#include "e2e/bench/manifests.h"
#include "e2e/bench/trial.h"

namespace kferry::bench {
namespace {

double jobs_a_second(Trial& trial, int64_t jobs) {
  const Instant began = instant();
  trial.traffic.run(jobs);
  return static_cast<double>(jobs) * 1000 / milliseconds(began, instant());
}

// Puts the link between the hub and the worker.
void lead_through(Trial& trial, const Sandbox::Site& worker, std::list<DelayedLink>& links) {
  constexpr Duration kRoundTrip = 50ms;
  const std::string& server = worker.credentials.server;
  const size_t colon = server.rfind(':');
  const DelayedLink& link = links.emplace_back(
      trial.sandbox.loop, static_cast<uint16_t>(std::stoi(server.substr(colon + 1))), kRoundTrip);
  const Key key{kSystemNamespace, worker.cluster.name()};
  const Secret secret = Secret::decode(trial.sandbox.hub().call(read(kinds::kSecret, key, "read")));
  std::string kubeconfig(secret.value("kubeconfig"));
  if (!kubeconfig.contains(server)) throw std::runtime_error(key.text() + " names another server");
  boost::replace_all(kubeconfig, server,
                     fmt::format("{}:{}", server.substr(0, colon), link.port()));
  Json changes;
  changes.edit_at("data.kubeconfig") = base64_encode(kubeconfig);
  trial.sandbox.hub().call(patch(kinds::kSecret, secret.meta, std::move(changes), "change"));
}

// The manager's milliseconds for each Pod.
double run_groups(Trial& trial, int64_t groups, int64_t size) {
  const Cost before = trial.meter.settled();
  for (int64_t group = 0; group < groups; ++group) {
    const std::string name = fmt::format("group-{}-{}", size, group);
    for (int64_t i = 0; i < size; ++i) trial.sandbox.hub().send(submit_pod(name, i, size));
    trial.await(trial.sandbox.hub(), kinds::kWorkload, {kName, name}, "finish",
                [&](const Json& workload) {
                  return find_condition(workload.at("status.conditions"), "Finished")["reason"] ==
                         Json("Succeeded");
                });
  }
  return (trial.meter.settled() - before).cpu_of("hub daemon") / static_cast<double>(groups * size);
}

}  // namespace

void measure_distance(Trial& trial) {
  constexpr std::string_view kSection = "With 50 ms to each worker and back";
  trial.meter.settled();
  const double near = jobs_a_second(trial, trial.sizes.burst);
  std::list<DelayedLink> links;
  for (const Sandbox::Site& site : trial.sandbox.sites) {
    if (&site != &trial.sandbox.hub()) lead_through(trial, site, links);
  }
  trial.meter.settled();
  trial.traffic.run(4);
  trial.meter.settled();
  const double far = jobs_a_second(trial, trial.sizes.burst);
  trial.figures.add(kSection, "Burst without the delay (Jobs a second)", near);
  trial.figures.add(kSection, "Burst with it (Jobs a second)", far);
  trial.figures.add(kSection, row::kDistance, far / near);
}

void measure_pods(Trial& trial) {
  constexpr std::string_view kSection = "With Job controllers and Pods";
  const int64_t jobs = trial.sizes.through;
  const auto count = static_cast<double>(jobs);
  const Cost before = trial.meter.settled();
  trial.figures.add(kSection, row::kThroughput, jobs_a_second(trial, jobs));
  const Cost cost = trial.meter.settled() - before;
  trial.figures.add(kSection, "API writes per Job, Kubernetes' own included",
                    cost.all_writes() / count);
  trial.figures.add(kSection, row::kCpu, cost.cpu_of("daemon") / count);
  cost.itemise(trial.figures, "With Pods", jobs);
}

void measure_groups(Trial& trial) {
  constexpr int64_t kGroups = 10;
  const int64_t large = trial.sizes.group;
  for (Sandbox::Site& site : trial.sandbox.sites) {
    if (&site != &trial.sandbox.hub()) site.call(add_simulated_node(large));
  }
  for (const int64_t size : {large / kGroups, large}) {
    trial.figures.add("Pod groups",
                      fmt::format("Manager's CPU per Pod, in groups of {} (ms)", size),
                      run_groups(trial, large / size, size));
  }
}

}  // namespace kferry::bench
