// One cluster's flavors, queues, cohorts and nodes, drawn from the seed. Amounts are in CPUs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "e2e/simulation/network.h"

namespace kferry::simulation {

// Node labels. A flavor other than kAnyPool has the name of its pool.
constexpr std::string_view kPoolLabel = "pool";
constexpr std::string_view kRackLabel = "rack";
constexpr std::string_view kAnyPool = "default";

// The names of LocalQueues, and of ClusterQueues. On the hub the first two are federated.
constexpr std::string_view kFirstQueue = "federated";
constexpr std::string_view kSecondQueue = "second";
constexpr std::string_view kHubsOwnQueue = "local";

struct Quota {
  int64_t nominal = 0;
  std::optional<int64_t> borrowing_limit;
  std::optional<int64_t> lending_limit;
};

// A ClusterQueue or a Cohort.
struct QuotaHolder {
  std::string_view name;
  std::string_view parent;
  bool is_cohort = false;
  std::map<std::string_view, Quota> quotas;  // By flavor. Empty for a cohort without an object.
  std::string_view reclaims = "Never";
  bool preempts_to_borrow = false;
};

struct NodeShape {
  std::string name;
  int64_t cpu = 0;
  std::string_view pool;
  std::string_view rack;
};

// What a story has in at least some of its clusters.
struct Features {
  bool pools = false;
  bool cohorts = false;
  bool topology = false;
};

struct Layout {
  static Layout draw_hub(Random& random, Features features);
  static Layout draw_worker(Random& random, Features features);

  std::string text() const;
  void furnish(FakeCluster& site) const;

  const QuotaHolder& holder(std::string_view name) const;
  // Null if there is no such LocalQueue.
  const QuotaHolder* behind(std::string_view local_queue) const;
  // Also for the node that took its place, whose name goes on after a dash.
  const NodeShape& node(std::string_view name) const;
  bool has_flavor(std::string_view name) const;

  // Its own quota, and what those below it lend.
  int64_t subtree_quota(const QuotaHolder& holder, std::string_view flavor) const;
  // The part of that which it does not lend.
  int64_t guaranteed(const QuotaHolder& holder, std::string_view flavor) const;
  // What it could use if nothing else ran.
  int64_t most_for(const QuotaHolder& holder, std::string_view flavor) const;

  std::vector<std::string_view> flavors;
  std::vector<QuotaHolder> holders;
  std::map<std::string_view, std::string_view> local_queues;  // To their ClusterQueues.
  std::vector<NodeShape> nodes;
  // Of the topology that all its flavors name. Empty if they name none.
  std::vector<std::string_view> levels;
};

Quota quota_of(const QuotaHolder& holder, std::string_view flavor);

}  // namespace kferry::simulation
