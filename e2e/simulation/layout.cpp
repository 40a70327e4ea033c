#include "e2e/simulation/layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "common/api/topology.h"
#include "e2e/simulation/objects.h"

namespace kferry::simulation {
namespace {

constexpr int64_t kLargeNode = 64;
constexpr std::string_view kTeamCohort = "team";
constexpr std::string_view kRootCohort = "all";

using Amounts = std::initializer_list<int64_t>;

void draw_holder(Layout& layout, Random& random, QuotaHolder holder, Amounts nominal) {
  const bool has_parent = !holder.parent.empty();
  for (const std::string_view flavor : layout.flavors) {
    Quota& quota = holder.quotas[flavor];
    quota.nominal = random.one_of(nominal);
    if (has_parent && random.percent(35)) quota.borrowing_limit = random.between(0, 3);
    if (has_parent && random.percent(20)) quota.lending_limit = random.between(0, quota.nominal);
  }
  if (has_parent && !holder.is_cohort) {
    holder.reclaims = random.one_of({"Any", "Any", "Any", "LowerPriority", "Never"});
    holder.preempts_to_borrow = holder.reclaims != "Never" && random.percent(30);
  }
  if (!holder.is_cohort) layout.local_queues[holder.name] = holder.name;
  layout.holders.push_back(std::move(holder));
}

// Two queues in one cohort, or in a tree of two.
void draw_cohorts(Layout& layout, Random& random, Amounts first, Amounts second) {
  const bool is_tree = random.percent(40);
  if (is_tree) {
    draw_holder(layout, random, {.name = kRootCohort, .is_cohort = true}, {0, 1, 2});
    draw_holder(layout, random, {kTeamCohort, kRootCohort, true}, {0, 0, 1});
  } else {
    layout.holders.push_back({.name = kTeamCohort, .is_cohort = true});
  }
  draw_holder(layout, random, {kFirstQueue, kTeamCohort}, first);
  const bool is_distant = is_tree && random.percent(50);
  draw_holder(layout, random, {kSecondQueue, is_distant ? kRootCohort : kTeamCohort}, second);
}

void add_node(Layout& layout, int64_t cpu, std::string_view pool, std::string_view rack = "r1") {
  layout.nodes.push_back({fmt::format("n{}", layout.nodes.size() + 1), cpu, pool, rack});
}

// So few and so small that the nodes run out about when the quota does.
void draw_racks(Layout& layout, Random& random, const std::vector<std::string_view>& pools) {
  layout.levels = {kRackLabel};
  if (random.percent(80)) layout.levels.push_back(kHostnameLabel);
  for (int64_t left = random.between(2, 4); left > 0; --left) {
    const int64_t cpu = random.one_of<int64_t>({1, 2, 2, 3, 4, 4});
    const std::string_view pool = random.pick(pools);
    add_node(layout, cpu, pool, random.one_of({"r1", "r2"}));
  }
}

Json resource_groups(const Layout& layout, const QuotaHolder& holder) {
  Json group = Json::object({{"coveredResources", Json::array({"cpu"})}});
  for (const std::string_view flavor : layout.flavors) {
    const auto [nominal, borrowing, lending] = quota_of(holder, flavor);
    Json cpu = Json::object({{"name", "cpu"}, {"nominalQuota", std::to_string(nominal)}});
    if (borrowing) cpu.edit("borrowingLimit") = std::to_string(*borrowing);
    if (lending) cpu.edit("lendingLimit") = std::to_string(*lending);
    group.edit("flavors").push(
        Json::object({{"name", flavor}, {"resources", Json::array({std::move(cpu)})}}));
  }
  return Json::array({std::move(group)});
}

Json holder_object(const Layout& layout, const QuotaHolder& holder, const FakeCluster& site) {
  Json object = new_object(holder.is_cohort ? kinds::kCohort : kinds::kClusterQueue,
                           {.name = std::string(holder.name)});
  Json& spec = object.edit("spec");
  spec.edit("resourceGroups") = resource_groups(layout, holder);
  spec.set_nonempty(holder.is_cohort ? "parentName" : "cohortName", holder.parent);
  if (holder.is_cohort) return object;
  spec.edit("namespaceSelector") = Json::object();
  spec.edit("preemption") = Json::object(
      {{"reclaimWithinCohort", holder.reclaims}, {"withinClusterQueue", "LowerPriority"}});
  if (holder.preempts_to_borrow)
    spec.edit_at("preemption.borrowWithinCohort.policy") = "LowerPriority";
  if (site.is_hub() && holder.name != kHubsOwnQueue) {
    spec.edit_at("admissionChecksStrategy.admissionChecks")
        .push(Json::object({{"name", "multikueue"}}));
  }
  return object;
}

Json node_object(const NodeShape& shape) {
  Json node = new_object(kinds::kNode, {.name = shape.name});
  node.edit_at("metadata.labels") = Json::object({{std::string(kHostnameLabel), shape.name},
                                                  {std::string(kPoolLabel), shape.pool},
                                                  {std::string(kRackLabel), shape.rack}});
  node.edit_at("status.allocatable") =
      Json::object({{"cpu", std::to_string(shape.cpu)}, {"pods", "110"}});
  node.edit_at("status.conditions").push(Json::object({{"status", "True"}, {"type", "Ready"}}));
  return node;
}

}  // namespace

Layout Layout::draw_hub(Random& random, Features features) {
  Layout layout{.flavors = {kAnyPool}};
  std::vector<std::string_view> pools{"a"};
  if (features.pools) pools.emplace_back("b");
  if (features.pools && random.percent(65)) layout.flavors = pools;
  const bool has_cohort = features.cohorts && random.percent(65);
  if (has_cohort) {
    draw_cohorts(layout, random, {2, 3, 4}, {2, 3, 4});
  } else {
    draw_holder(layout, random, {kFirstQueue}, {10, 10, 10, 5});
  }
  const bool shares = has_cohort && random.percent(25);
  draw_holder(layout, random, {kHubsOwnQueue, shares ? kTeamCohort : ""}, {6});
  if (features.topology && random.percent(35)) {
    draw_racks(layout, random, pools);
  } else {
    for (const std::string_view pool : pools) add_node(layout, kLargeNode, pool);
  }
  return layout;
}

Layout Layout::draw_worker(Random& random, Features features) {
  Layout layout{.flavors = {kAnyPool}};
  std::vector<std::string_view> pools{"a"};
  if (features.pools) {
    pools = random.one_of<std::vector<std::string_view>>({{"a"}, {"b"}, {"a", "b"}, {"b", "a"}});
    if (random.percent(70)) layout.flavors = pools;
  }
  if (features.cohorts && random.percent(65)) {
    draw_cohorts(layout, random, {1, 2, 2, 4}, {2, 3, 4});
  } else {
    draw_holder(layout, random, {kFirstQueue}, {2, 4, 4, 4, 4, 4, 6});
    if (features.cohorts && random.percent(80)) layout.local_queues[kSecondQueue] = kFirstQueue;
  }
  if (features.topology && random.percent(80)) {
    draw_racks(layout, random, pools);
    return layout;
  }
  for (const std::string_view pool : pools)
    add_node(layout, random.percent(85) ? kLargeNode : random.between(1, 2), pool);
  return layout;
}

std::string Layout::text() const {
  std::vector<std::string> parts;
  for (const QuotaHolder& each : holders) {
    std::string& part = parts.emplace_back(each.name);
    if (!each.parent.empty()) part += fmt::format(" in {}", each.parent);
    for (const auto& [flavor, quota] : each.quotas) {
      part += fmt::format(" {}={}", flavor, quota.nominal);
      if (quota.borrowing_limit) part += fmt::format(" borrows {}", *quota.borrowing_limit);
      if (quota.lending_limit) part += fmt::format(" lends {}", *quota.lending_limit);
    }
  }
  for (const NodeShape& each : nodes)
    parts.push_back(fmt::format("{}={} in {} {}", each.name, each.cpu, each.pool, each.rack));
  if (!levels.empty()) parts.push_back(fmt::format("topology {}", fmt::join(levels, ", ")));
  return fmt::format("{}", fmt::join(parts, "; "));
}

void Layout::furnish(FakeCluster& site) const {
  FakeServer& server = site.server;
  if (!levels.empty()) {
    Json topology = new_object(kinds::kTopology, {.name = "racks"});
    for (const std::string_view level : levels)
      topology.edit_at("spec.levels").push(Json::object({{"nodeLabel", level}}));
    server.add(std::move(topology));
  }
  for (const std::string_view name : flavors) {
    Json flavor = new_object(kinds::kResourceFlavor, {.name = std::string(name)});
    if (name != kAnyPool) flavor.edit_at("spec.nodeLabels").edit(kPoolLabel) = name;
    if (!levels.empty()) flavor.edit_at("spec.topologyName") = "racks";
    server.add(std::move(flavor));
  }
  for (const NodeShape& each : nodes) server.add(node_object(each));
  for (const QuotaHolder& each : holders) {
    if (!each.quotas.empty()) server.add(holder_object(*this, each, site));
  }
  for (const auto& [name, cluster_queue] : local_queues) {
    Json queue = new_object(kinds::kLocalQueue, in_team(name));
    queue.edit_at("spec.clusterQueue") = cluster_queue;
    server.add(std::move(queue));
  }
}

const QuotaHolder& Layout::holder(std::string_view name) const {
  return *std::ranges::find(holders, name, &QuotaHolder::name);
}

const QuotaHolder* Layout::behind(std::string_view local_queue) const {
  const auto found = local_queues.find(local_queue);
  return found != local_queues.end() ? &holder(found->second) : nullptr;
}

const NodeShape& Layout::node(std::string_view name) const {
  return *std::ranges::find(nodes, name.substr(0, name.find('-')), &NodeShape::name);
}

bool Layout::has_flavor(std::string_view name) const {
  return std::ranges::find(flavors, name) != flavors.end();
}

Quota quota_of(const QuotaHolder& holder, std::string_view flavor) {
  const auto found = holder.quotas.find(flavor);
  return found != holder.quotas.end() ? found->second : Quota{};
}

int64_t Layout::subtree_quota(const QuotaHolder& holder, std::string_view flavor) const {
  int64_t sum = quota_of(holder, flavor).nominal;
  for (const QuotaHolder& child : holders) {
    if (child.parent == holder.name)
      sum += subtree_quota(child, flavor) - guaranteed(child, flavor);
  }
  return sum;
}

int64_t Layout::guaranteed(const QuotaHolder& holder, std::string_view flavor) const {
  const std::optional<int64_t> lent = quota_of(holder, flavor).lending_limit;
  return lent ? std::max<int64_t>(subtree_quota(holder, flavor) - *lent, 0) : 0;
}

int64_t Layout::most_for(const QuotaHolder& holder, std::string_view flavor) const {
  const int64_t own = subtree_quota(holder, flavor);
  if (holder.parent.empty()) return own;
  const int64_t most = guaranteed(holder, flavor) + most_for(this->holder(holder.parent), flavor);
  const std::optional<int64_t> limit = quota_of(holder, flavor).borrowing_limit;
  return limit ? std::min(most, own + *limit) : most;
}

}  // namespace kferry::simulation
