#include "e2e/simulation/world.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/webhook/webhook.h"
#include "e2e/simulation/objects.h"

namespace kferry::simulation {

World::World(uint64_t seed, bool aloud)
    : timeline(seed, aloud),
      setting(Setting::draw(timeline.random)),
      network(timeline, sites),
      invariants(timeline, setting) {
  timeline.say("{}", setting.text());
  network.on_send = [this](const Write& write) {
    invariants.check_sent(write);
    check_leadership(write);
  };
  add_site("hub");
  for (const std::string& worker : setting.workers) add_site(worker);
}

FakeCluster& World::site(std::string_view name) {
  return *std::ranges::find(sites, name, &FakeCluster::name);
}

void World::add_site(const std::string& name) {
  FakeCluster& added = sites.emplace_back(timeline, name);
  Kubernetes& kubernetes = controllers.emplace_back(timeline, added, invariants);
  if (timeline.is_aloud()) timeline.say("{}: {}", name, setting.layout(name).text());
  setting.furnish(added);
  added.server.has_controllers = true;
  added.server.admit = [this, &added](Json& object) { return admit(added, object); };
  added.server.on_change = [this, &added, &kubernetes](const FakeServer::Change& change) {
    record(added, change);
    invariants.check(added, change, network.landing());
    network.publish(added, change);
    kubernetes.notice(change);
    if (!added.is_hub() || !is_about_work(change)) return;
    for (auto& [id, owner] : group_owners) owner.notice(change);
  };
  for (int64_t i = 1; i <= (added.is_hub() ? setting.managers : 1); ++i) {
    daemons.emplace_back(timeline, network, added,
                         added.is_hub() ? fmt::format("manager-{}", i) : "agent-" + name,
                         setting.config_for(added));
  }
}

std::optional<kube::Response> World::admit(FakeCluster& site, Json& object) {
  const std::string kind = object["kind"].str();
  if (kind != kinds::kJob.name && kind != kinds::kPod.name && kind != kinds::kStatefulSet.name)
    return {};
  if (network.landing() != nullptr && forbidding_until[site.name] > timeline.elapsed()) {
    timeline.note("refusal by an API server", site.name);
    return testing::refusal(403, "a policy forbids it", "Forbidden");
  }
  if (!label_of(object, label::kQueueName).empty()) {
    const auto serving = std::ranges::find_if(daemons, [&](const Daemon& daemon) {
      return &daemon.machine.home == &site && daemon.webhook() != nullptr;
    });
    if (serving == daemons.end()) return testing::refusal(500, "failed calling the webhook");
    const Json none;
    Result<Json> mutated =
        *serving->webhook()->mutate({object["apiVersion"].str(), kind, key_of(object).ns, object,
                                     none, webhook::kWaitForQueue});
    if (!mutated) return testing::refusal(403, mutated.error().message, "Forbidden");
    object = std::move(*mutated);
  }
  Kubernetes::set_defaults(object);
  return {};
}

void World::record(const FakeCluster& site, const FakeServer::Change& change) {
  size_t& digest = timeline.report.digest;
  digest = digest * 31 + std::hash<std::string_view>()(change.text) +
           static_cast<size_t>(timeline.elapsed().count());
  if (!timeline.is_aloud() || !is_about_work(change)) return;
  const Json& object = change.after.is_null() ? change.before : change.after;
  const Write* write = network.landing();
  timeline.say("{} {} {}{}: {}", site.name, object["kind"].str(), key_of(object).name,
               write != nullptr ? " by " + write->sender.name : "", summary_of(change.after));
}

void World::check_leadership(const Write& write) {
  if (write.request.path.contains("/leases")) return;
  for (const Daemon& other : daemons) {
    const bool is_rival =
        &other.machine != &write.sender && &other.machine.home == &write.sender.home;
    if (!is_rival || !other.leads()) continue;
    timeline.violate(
        "leader", fmt::format("{} writes while {} leads", write.sender.name, other.machine.name));
  }
}

}  // namespace kferry::simulation
