#include "e2e/simulation/quota_check.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/api/topology.h"
#include "e2e/simulation/objects.h"

namespace kferry::simulation {
namespace {

// What one pod set was given.
struct Share {
  const Json& pod_set;
  std::string_view queue;
  std::string_view flavor;
  int64_t cpu = 0;  // Of one Pod.
  int64_t pods = 0;
  std::map<std::string, int64_t> places;
};

// Every topology of a story is stored with one level: the hostname if it has that, else the rack.
std::map<std::string, int64_t> places_in(const Json& assignment) {
  std::map<std::string, int64_t> places;
  for (const Json& slice : assignment["slices"].items()) {
    const Json& values = slice["valuesPerLevel"].item(0);
    const Json& parts = values["individual"];
    const Json& counts = slice["podCounts"];
    for (size_t i = 0; std::cmp_less(i, slice["domainCount"].integer()); ++i) {
      const std::string domain = values["universal"].str_or(
          parts["prefix"].str() + parts["roots"].item(i).str() + parts["suffix"].str());
      places[domain] += counts["universal"].integer(counts["individual"].item(i).integer());
    }
  }
  return places;
}

const Json& item_named(const Json& list, const Json& name) {
  static const Json kNone;
  const auto found =
      std::ranges::find_if(list.items(), [&](const Json& each) { return each["name"] == name; });
  return found != list.items().end() ? *found : kNone;
}

std::vector<Share> shares_of(const Json& workload) {
  const Json& status = workload["status"];
  std::vector<Share> shares;
  for (const Json& pod_set : workload["spec"]["podSets"].items()) {
    const Json& given = item_named(status["admission"]["podSetAssignments"], pod_set["name"]);
    const int64_t spare = item_named(status["reclaimablePods"], pod_set["name"])["count"].integer();
    shares.push_back({pod_set, status["admission"]["clusterQueue"].str(),
                      given["flavors"]["cpu"].str(), cpu_of(pod_set["template"]),
                      pod_set["count"].integer() - spare, places_in(given["topologyAssignment"])});
  }
  return shares;
}

using UsageByQueue = std::map<std::string_view, int64_t>;

// What a child uses counts for its cohort only beyond the quota that it does not lend.
int64_t usage_in(const Layout& layout, const QuotaHolder& holder, std::string_view flavor,
                 UsageByQueue& usage) {
  int64_t sum = usage[holder.name];
  for (const QuotaHolder& child : layout.holders) {
    if (child.parent != holder.name) continue;
    sum += std::max<int64_t>(
        usage_in(layout, child, flavor, usage) - layout.guaranteed(child, flavor), 0);
  }
  return sum;
}

std::string_view domain_of(const Layout& layout, const std::string& node) {
  return layout.levels.back() == kHostnameLabel ? node : layout.node(node).rack;
}

std::string_view rack_of(const Layout& layout, const std::string& domain) {
  return layout.levels.back() == kHostnameLabel ? layout.node(domain).rack : domain;
}

int64_t capacity_of(const Layout& layout, const std::string& domain) {
  if (layout.levels.back() == kHostnameLabel) return layout.node(domain).cpu;
  int64_t sum = 0;
  for (const NodeShape& node : layout.nodes) sum += node.rack == domain ? node.cpu : 0;
  return sum;
}

bool is_federated(const FakeCluster& site, const Json& workload) {
  return site.is_hub() && workload["status"]["admission"]["clusterQueue"].str() != kHubsOwnQueue;
}

}  // namespace

void QuotaCheck::check(const FakeCluster& site, const FakeServer::Change& change,
                       const Write* write) {
  const Json& workload = change.after;
  if (!holds_quota(workload)) {
    if (!admitted_late_.empty()) admitted_late_.erase({site.name, uid_of(workload)});
    return;
  }
  const Json& before = change.before["status"];
  const bool is_new = !holds_quota(change.before);
  const bool is_changed = is_new || before["admission"] != workload["status"]["admission"];
  if (is_new && write != nullptr && write->sent < site.term_began) {
    timeline_.note("admission by an earlier leader", name_of(site, workload));
    admitted_late_.emplace(site.name, uid_of(workload));
  }
  if (is_new) check_quota(site, workload);
  if (is_changed) {
    check_domains(site, workload);
    check_request(site, workload);
  }
  if (!is_new && is_changed && !is_federated(site, workload))
    timeline_.note("node replaced in a topology", name_of(site, workload));
  const bool is_sent = before["clusterName"].empty() && !workload["status"]["clusterName"].empty();
  if (is_sent) job_started(site, work_of(workload));
  if (is_federated(site, workload) ? is_sent : is_changed) remember(site, change);
}

void QuotaCheck::job_started(const FakeCluster& site, const std::string& work) {
  if (admitted_late_.empty()) return;
  for (const auto& [key, each] : site.server.objects(kinds::kWorkload.plural)) {
    const Json& workload = each->json;
    if (work_of(workload) != work || admitted_late_.erase({site.name, uid_of(workload)}) == 0)
      continue;
    check_quota(site, workload);
    check_domains(site, workload);
  }
}

std::vector<const Json*> QuotaCheck::holders_of_quota(const FakeCluster& site) const {
  std::vector<const Json*> found;
  for (const auto& [key, each] : site.server.objects(kinds::kWorkload.plural)) {
    if (holds_quota(each->json) && !admitted_late_.contains({site.name, uid_of(each->json)}))
      found.push_back(&each->json);
  }
  return found;
}

void QuotaCheck::check_quota(const FakeCluster& site, const Json& admitted) {
  const Layout& layout = setting_.layout(site.name);
  std::map<std::string_view, UsageByQueue> usage;
  for (const Json* workload : holders_of_quota(site)) {
    for (const Share& each : shares_of(*workload))
      usage[each.flavor][each.queue] += each.cpu * each.pods;
  }
  for (const Share& share : shares_of(admitted)) {
    for (std::string_view name = share.queue; !name.empty() && share.pods > 0;) {
      const QuotaHolder& holder = layout.holder(name);
      const int64_t used = usage_in(layout, holder, share.flavor, usage[share.flavor]);
      const int64_t own = layout.subtree_quota(holder, share.flavor);
      const int64_t may_borrow =
          holder.parent.empty() ? 0 : quota_of(holder, share.flavor).borrowing_limit.value_or(used);
      if (used > own + may_borrow) {
        timeline_.violate("quota", fmt::format("with {}, {} holds {} of {} CPUs of flavor {}",
                                               name_of(site, admitted), name, used,
                                               own + may_borrow, share.flavor));
      } else if (used > own) {
        timeline_.note(holder.is_cohort ? "borrowing by a cohort"
                       : site.is_hub()  ? "borrowing on the hub"
                                        : "borrowing on a worker",
                       name);
      }
      name = holder.parent;
    }
  }
}

void QuotaCheck::check_domains(const FakeCluster& site, const Json& admitted) {
  const Layout& layout = setting_.layout(site.name);
  if (layout.levels.empty()) return;
  std::map<std::string, int64_t> booked;
  for (const Json* workload : holders_of_quota(site)) {
    for (const Share& each : shares_of(*workload)) {
      for (const auto& [domain, pods] : each.places) booked[domain] += each.cpu * pods;
    }
  }
  for (const Share& share : shares_of(admitted)) {
    for (const auto& [domain, pods] : share.places) {
      if (booked[domain] <= capacity_of(layout, domain)) continue;
      timeline_.violate("topology",
                        fmt::format("with {}, {} holds {} of {} CPUs", name_of(site, admitted),
                                    domain, booked[domain], capacity_of(layout, domain)));
    }
  }
}

void QuotaCheck::check_request(const FakeCluster& site, const Json& admitted) {
  const Layout& layout = setting_.layout(site.name);
  if (is_federated(site, admitted)) return;
  for (const Share& share : shares_of(admitted)) {
    const Json& request = share.pod_set["topologyRequest"];
    const std::string& required = request["required"].str();
    const bool asks = !required.empty() || !request["preferred"].empty();
    if (share.pods == 0 || (layout.levels.empty() && !asks)) continue;
    int64_t placed = 0;
    std::set<std::string_view> domains;
    for (const auto& [domain, pods] : share.places) {
      placed += pods;
      domains.insert(required == kRackLabel ? rack_of(layout, domain) : domain);
    }
    if (placed < share.pods || (!required.empty() && domains.size() > 1)) {
      timeline_.violate("topology",
                        fmt::format("{} has {} of {} Pods placed, in {} domains",
                                    name_of(site, admitted), placed, share.pods, domains.size()));
    }
    if (asks)
      timeline_.note(required.empty() ? "preferred topology" : "required topology", site.name);
  }
}

void QuotaCheck::remember(const FakeCluster& site, const FakeServer::Change& change) {
  const Json& workload = change.after;
  for (Share& share : shares_of(workload)) {
    if (is_federated(site, workload)) {
      const std::string& worker = workload["status"]["clusterName"].str();
      grants_[{worker, work_of(workload), share.cpu}].hubs_flavor = share.flavor;
      continue;
    }
    Grant& grant = grants_[{site.name, work_of(workload), share.cpu}];
    grant.flavor = share.flavor;
    // A Pod that was sent to a node before that was replaced may yet start there.
    if (holds_quota(change.before)) share.places.merge(grant.places);
    grant.places = std::move(share.places);
  }
}

void QuotaCheck::pod_started(const FakeCluster& site, const Json& pod) {
  const Grant& grant = grants_[{site.name, work_of(pod), cpu_of(pod)}];
  if (grant.flavor.empty()) {
    timeline_.violate("quota", name_of(site, pod) + " starts, and never had quota there");
    return;
  }
  check_flavor(site, pod, grant);
  if (!setting_.layout(site.name).levels.empty()) check_place(site, pod, grant);
}

void QuotaCheck::check_flavor(const FakeCluster& site, const Json& pod, const Grant& grant) {
  const std::string_view pool = setting_.layout(site.name).node(pod["spec"]["nodeName"].str()).pool;
  for (const std::string* flavor : {&grant.flavor, &grant.hubs_flavor}) {
    if (flavor->empty() || *flavor == kAnyPool) continue;
    if (flavor == &grant.hubs_flavor) timeline_.note("flavor that the hub charged", *flavor);
    if (*flavor == pool) continue;
    timeline_.violate("flavor", fmt::format("{} runs in pool {}, and was charged for {}",
                                            name_of(site, pod), pool, *flavor));
  }
}

void QuotaCheck::check_place(const FakeCluster& site, const Json& pod, const Grant& grant) {
  const Layout& layout = setting_.layout(site.name);
  const std::string domain(domain_of(layout, pod["spec"]["nodeName"].str()));
  int64_t pods = 1;
  for (const auto& [key, each] : site.server.objects(kinds::kPod.plural)) {
    const Json& other = each->json;
    const std::string& node = other["spec"]["nodeName"].str();
    if (node.empty() || other["status"]["phase"].str() != "Running" || is_deleting(other)) continue;
    if (uid_of(other) != uid_of(pod) && work_of(other) == work_of(pod) &&
        cpu_of(other) == cpu_of(pod) && domain_of(layout, node) == domain)
      ++pods;
  }
  timeline_.note(site.is_hub() ? "topology on the hub" : "topology on a worker", domain);
  const auto given = grant.places.find(domain);
  if (given != grant.places.end() && pods <= given->second) return;
  timeline_.violate("topology",
                    fmt::format("{} is Pod {} of its kind in {}, which has no place for it",
                                name_of(site, pod), pods, domain));
}

}  // namespace kferry::simulation
