#include "e2e/simulation/work.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "common/api/names.h"
#include "common/api/topology.h"
#include "e2e/simulation/objects.h"

namespace kferry::simulation {
namespace {

void draw_size(Work& work, Random& random, const Setting& setting) {
  work.cpu = random.one_of<int64_t>({1, 1, 2, 2, 2, 3, 3, 3, 4, 4});
  if (work.is_group || work.is_set()) {
    work.cpu = random.one_of<int64_t>({1, 1, 2});
    work.pods = work.cpu == 1 && random.percent(40) ? 3 : 2;
  }
  // Some are too large for the workers, and a few for the hub as well.
  if (random.percent(setting.falls_back ? 20 : 5))
    work.cpu = work.pods > 1 ? 6 / work.pods : random.one_of({5, 5, 5, 5, 7});
  if (work.kind != &kinds::kJob) return;
  if (setting.features.topology && random.percent(50)) work.cpu = random.between(1, 2);
  if (work.cpu <= 2 && random.percent(setting.features.topology ? 70 : 40)) work.pods = 2;
  if (random.percent(45)) work.indexes = work.pods + random.between(1, 3);
}

void draw_placement(Work& work, Random& random, const Setting& setting) {
  if (random.percent(10)) work.only_worker = random.pick(setting.workers);
  if (setting.layout("hub").behind(kSecondQueue) != nullptr && random.percent(45))
    work.queue = kSecondQueue;
  if (setting.features.pools && random.percent(35)) work.pool = random.one_of({"a", "b"});
  if (!setting.features.topology || random.percent(35)) return;
  work.topology =
      random.percent(60) ? annotation::kRequiredTopology : annotation::kPreferredTopology;
  work.level = random.percent(75) ? kRackLabel : kHostnameLabel;
}

Json template_of(const Work& work, int64_t place) {
  Json container = Json::object({{"image", work.id}, {"name", "c"}});
  container.edit_at("resources.requests.cpu") = std::to_string(work.cpu_of(place));
  Json pod;
  pod.edit("spec") = Json::object({{"containers", Json::array({std::move(container)})},
                                   {"restartPolicy", work.is_set() ? "Always" : "Never"},
                                   {"terminationGracePeriodSeconds", kGracePeriod / 1s}});
  if (!work.pool.empty()) pod.edit_at("spec.nodeSelector").edit(kPoolLabel) = work.pool;
  Json& annotations = pod.edit_at("metadata.annotations");
  annotations.edit("fails") = work.fails ? "true" : "false";
  if (!work.is_set()) annotations.edit("runs-for") = std::to_string(work.runs_for.count());
  if (!work.topology.empty()) annotations.edit(work.topology) = work.level;
  return pod;
}

Json queued(Json object, const Work& work) {
  Json& labels = object.edit_at("metadata.labels").set_nonempty(label::kQueueName, work.queue);
  if (work.urgent) labels.edit(label::kPriorityClass) = "urgent";
  if (!work.only_worker.empty())
    object.edit_at("metadata.annotations").edit(annotation::kClusters) = work.only_worker + ",hub";
  return object;
}

int64_t total_cpu(const Work& work) { return work.cpu_of(0) + work.cpu * (work.pods - 1); }

bool lacks_level(const Layout& layout, const Work& work) {
  return !work.topology.empty() && std::ranges::count(layout.levels, work.level) == 0;
}

// Every Pod is taken to be as large as the largest, so that no order of packing can fail.
bool nodes_hold(const Layout& layout, const Work& work, std::string_view pool) {
  if (lacks_level(layout, work)) return false;
  const bool is_required = work.topology == annotation::kRequiredTopology;
  std::map<std::string_view, int64_t> places;
  for (const NodeShape& node : layout.nodes) {
    if (!pool.empty() && node.pool != pool) continue;
    const std::string_view domain = work.level == kRackLabel ? node.rack : node.name;
    int64_t& count = places[is_required ? domain : ""];
    count += node.cpu / std::max(work.cpu, work.leader_cpu);
    if (count >= work.pods) return true;
  }
  return false;
}

// Whether `suits` holds for the pool of some flavor that has enough quota. Empty means any pool.
template <typename Suits>
bool in_some_flavor(const Layout& layout, std::string_view queue, const Work& work,
                    std::string_view pool, const Suits& suits) {
  const QuotaHolder* holder = layout.behind(queue);
  return holder != nullptr && std::ranges::any_of(layout.flavors, [&](std::string_view flavor) {
           if (flavor != kAnyPool && !pool.empty() && flavor != pool) return false;
           return layout.most_for(*holder, flavor) >= total_cpu(work) &&
                  suits(flavor != kAnyPool ? flavor : pool);
         });
}

bool runs_in(const Layout& layout, std::string_view queue, const Work& work,
             std::string_view pool) {
  return in_some_flavor(layout, queue, work, pool,
                        [&](std::string_view its) { return nodes_hold(layout, work, its); });
}

}  // namespace

Work draw_work(Random& random, const Setting& setting) {
  Work work;
  if (setting.has_sets && random.percent(50)) {
    work.kind = &kinds::kStatefulSet;
    work.starts_in_order = random.percent(40);
  } else if (random.percent(40)) {
    work.kind = &kinds::kPod;
    work.is_group = random.percent(45);
  }
  draw_size(work, random, setting);
  if (work.is_group && work.cpu == 1 && random.percent(40)) work.leader_cpu = 2;
  if (work.is_group) work.is_retriable = random.percent(75);
  work.urgent = random.percent(20);
  work.runs_for = random.one_of<Duration>({200ms, 4s, 15s, 40s, 150s});
  if (work.indexes > 0) work.runs_for = random.one_of<Duration>({50ms, 1s, 4s, 15s});
  work.fails = random.percent(work.is_group ? 20 : 8);
  draw_placement(work, random, setting);
  return work;
}

Work work_that_fills(const Setting& setting, const std::string& site, std::string_view queue) {
  const Layout& layout = setting.layout(site);
  const int64_t quota = quota_of(*layout.behind(queue), layout.flavors.front()).nominal;
  const int64_t cpu = std::min(quota, std::ranges::min(layout.nodes, {}, &NodeShape::cpu).cpu);
  return {.site = site, .queue = queue, .cpu = cpu, .pods = quota / cpu};
}

Json manifest_of(const Work& work) {
  Json pod = template_of(work, 0);
  Json object = new_object(*work.kind, in_team(work.name));
  if (work.kind == &kinds::kPod) {
    merge_patch(object, pod);
  } else if (work.is_set()) {
    object.edit("spec") =
        Json::object({{"podManagementPolicy", work.starts_in_order ? "OrderedReady" : "Parallel"},
                      {"replicas", work.pods},
                      {"template", std::move(pod)}});
  } else {
    object.edit("spec") = Json::object({{"backoffLimit", 1},
                                        {"completions", work.pods},
                                        {"parallelism", work.pods},
                                        {"template", std::move(pod)}});
  }
  if (work.indexes > 0) {
    object.edit_at("spec.completionMode") = "Indexed";
    object.edit_at("spec.completions") = work.indexes;
  }
  return queued(std::move(object), work);
}

Json member_of(const Work& group, int64_t place, int64_t number) {
  Json pod = new_object(kinds::kPod, in_team(fmt::format("{}-{}-{}", group.name, place, number)));
  merge_patch(pod, template_of(group, place));
  Json& labels = pod.edit_at("metadata.labels");
  labels.edit(annotation::kPodGroup) = group.name;
  labels.edit(kMemberLabel) = fmt::format("{}-{}-{}", group.id, place, number);
  Json& annotations = pod.edit_at("metadata.annotations");
  annotations.edit(annotation::kGroupSize) = std::to_string(group.pods);
  if (!group.is_retriable) annotations.edit(annotation::kRetriableInGroup) = "false";
  if (place > 0 || number > 0) annotations.edit("fails") = "false";
  return queued(std::move(pod), group);
}

bool may_lack_nodes(const Work& work, const Layout& layout, std::string_view pool) {
  return std::ranges::any_of(layout.flavors, [&](std::string_view flavor) {
    if (flavor != kAnyPool && !pool.empty() && flavor != pool) return false;
    return !nodes_hold(layout, work, flavor != kAnyPool ? flavor : pool);
  });
}

bool can_run(const Work& work, const Setting& setting, std::string_view barred) {
  const Layout& home = setting.layout(work.site);
  if (work.site != "hub" || work.queue == kHubsOwnQueue)
    return runs_in(home, work.queue, work, work.pool);
  // A federated queue needs no Topology, but one that it has must know the level.
  if (!home.levels.empty() && lacks_level(home, work)) return false;
  // Only what has had federated quota can fall back.
  const bool falls_back = setting.falls_back && runs_in(home, kHubsOwnQueue, work, work.pool);
  return in_some_flavor(home, work.queue, work, work.pool, [&](std::string_view pool) {
    return falls_back || std::ranges::any_of(setting.workers, [&](const std::string& worker) {
             return worker != barred && (work.only_worker.empty() || worker == work.only_worker) &&
                    runs_in(setting.layout(worker), work.queue, work, pool);
           });
  });
}

}  // namespace kferry::simulation
