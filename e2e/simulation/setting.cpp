#include "e2e/simulation/setting.h"

#include "e2e/simulation/objects.h"

namespace kferry::simulation {
namespace {

Json policy_of(const Setting& setting) {
  Json policy = new_object(kinds::kDispatchPolicy, {.name = "workers"});
  Json& spec = policy.edit("spec");
  spec.edit("dispatcher") = setting.dispatcher;
  spec.set_nonempty("onWorkerLost", setting.on_worker_lost);
  if (!setting.retains_finished) spec.edit("retainFinished") = "0s";
  if (setting.falls_back) spec.edit_at("fallback.localQueue") = kHubsOwnQueue;
  if (setting.falls_back_when_slow) spec.edit_at("fallback.after") = "10s";
  if (setting.holds_soon)
    merge_patch(spec, Json::parse_own(R"({"reserveAfter":"3s","maxHold":"40s"})"));
  if (setting.has_tiers)
    spec.edit("tiers") = Json::parse_own(R"([{"clusters":["w1"]},{"selector":{},"after":"5s"}])");
  if (setting.selects_workers) spec.edit("workerSelector") = Json::object();
  return policy;
}

}  // namespace

Setting Setting::draw(Random& random) {
  Setting setting;
  setting.features = {random.percent(25), random.percent(30), random.percent(25)};
  setting.has_sets = random.percent(20);
  setting.layouts["hub"] = Layout::draw_hub(random, setting.features);
  const int workers = random.percent(60) ? 2 : random.one_of({1, 1, 3, 3, 3, 4});
  for (int i = 1; i <= workers; ++i) {
    const std::string& name = setting.workers.emplace_back(fmt::format("w{}", i));
    setting.layouts[name] = Layout::draw_worker(random, setting.features);
  }
  setting.managers = random.percent(30) ? 2 : 1;
  setting.agents_elect = random.percent(30);
  setting.has_policy = random.percent(80);
  setting.dispatcher = random.percent(70) ? "AllAtOnce" : "Incremental";
  setting.worker_lost_timeout = random.one_of<Duration>({12s, 20s, 40s});
  setting.times_readiness = random.percent(40);
  setting.counts_as_large = random.percent(50);
  if (!setting.has_policy) return setting;
  if (random.percent(50)) setting.dispatcher = "BestFit";
  setting.on_worker_lost =
      random.one_of({"", "Wait", "Redispatch", "Redispatch", "Fence", "Fence"});
  setting.retains_finished = random.percent(60);
  setting.falls_back = random.percent(60);
  setting.falls_back_when_slow = setting.falls_back && random.percent(30);
  setting.holds_soon = random.percent(50);
  setting.has_tiers = random.percent(25);
  setting.selects_workers = setting.dispatcher == "BestFit" && random.percent(40);
  return setting;
}

std::string Setting::text() const {
  return fmt::format(
      "{} workers, {} managers, {}, {}, {} after {}, {}{}{}{}{}", workers.size(), managers,
      has_policy ? "a policy" : "no policy", dispatcher,
      on_worker_lost.empty() ? "the default" : on_worker_lost, format_duration(worker_lost_timeout),
      falls_back_when_slow ? "fallback after 10s"
      : falls_back         ? "fallback"
                           : "no fallback",
      holds_soon ? ", holds" : "", has_tiers ? ", tiers" : "",
      counts_as_large ? ", as a large fleet" : "", selects_workers ? ", a selector" : "");
}

Config Setting::config_for(const FakeCluster& site) const {
  Config config{.own_namespace = "kueue-system", .frameworks = {"batch/job", "pod"}};
  if (has_sets) config.frameworks.emplace_back("statefulset");
  // Renewals are most of an idle story's work.
  config.election = {.enabled = site.is_hub() || agents_elect,
                     .lease_duration = 30s,
                     .renew_deadline = 20s,
                     .retry_period = 9s};
  if (times_readiness) config.pods_ready = {.timeout = 15s, .backoff_base = 5s, .backoff_max = 20s};
  config.origin = kOurOrigin;
  config.worker_lost_timeout = worker_lost_timeout;
  config.sweep_interval = 30s;
  if (counts_as_large) config.few_workers = 0;
  // Without a policy each further step takes five minutes.
  config.incremental_step = has_policy ? 1 : 2;
  if (dispatcher == "Incremental") config.dispatcher = Dispatcher::Incremental;
  return config;
}

void Setting::furnish(FakeCluster& site) const {
  FakeServer& server = site.server;
  for (const std::string& name : {in_team("").ns, std::string("kube-system")}) {
    server.add(new_object(kinds::kNamespace, {.name = name}));
  }
  server.add(object_of(kinds::kWorkloadPriorityClass, {.name = "urgent"}, R"({"value":100})"));
  layout(site.name).furnish(site);
  if (!site.is_hub()) return;
  server.add(object_of(kinds::kAdmissionCheck, {.name = "multikueue"}, R"({"spec":{
      "controllerName":"kueue.x-k8s.io/multikueue",
      "parameters":{"apiGroup":"kueue.x-k8s.io","kind":"MultiKueueConfig","name":"workers"}}})"));
  Json config = new_object(kinds::kMultiKueueConfig, {.name = "workers"});
  config.edit_at("spec.clusters") =
      Json::of(std::span(workers).first(selects_workers ? 1 : workers.size()));
  server.add(std::move(config));
  if (has_policy) server.add(policy_of(*this));
  for (const std::string& worker : workers) {
    server.add(kubeconfig_secret(worker));
    Json cluster = new_object(kinds::kMultiKueueCluster, {.name = worker});
    cluster.edit_at("spec.clusterSource.kubeConfig.location") = worker;
    server.add(std::move(cluster));
  }
}

}  // namespace kferry::simulation
