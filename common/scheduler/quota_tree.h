// Quota across a tree of cohorts and ClusterQueues: what each may use, lend and borrow.
#pragma once

#include <array>
#include <compare>
#include <memory>
#include <set>
#include <span>

#include "common/fit/topology/domain_usage.h"
#include "common/scheduler/listers.h"
#include "common/scheduler/usage_history.h"

namespace kferry::scheduler {

// Usage is kept twice. An admission must fit both, while victims are sought in the second alone,
// so that nobody is preempted for quota that is already on its way back.
enum class UsageView {
  Current,    // Every reservation, until it is released.
  Projected,  // As it will be: without the evicted, and with those who wait for their quota.
};

// A Workload with a reservation, as preemption sees it.
struct Reservation {
  const Key* key = nullptr;
  int64_t priority = 0;
  WallTime queued_since;
  WallTime reserved_since;
  uint64_t sequence = 0;  // Orders the reservations of one second.
  Usage usage;
  bool evicting = false;  // Evicted, or about to be.
  // If not, it only waits for a worker or a check, and loses no work by being preempted.
  bool has_started = false;
  WallTime started_at;
  // Of a copy: for how long after that its hub's other jobs may not preempt it.
  Duration hubs_min_run_time{};
  bool has_time_limit = false;
  // Its worker is lost, so it can be neither stopped nor expected to release its quota.
  bool worker_lost = false;
  // The UIDs of the Workloads of other queues that have preempted it before.
  std::span<const std::string> preempted_by;
  fit::DomainUsage domain_usage;
  std::shared_ptr<const PastUsage> past_usage;  // Its LocalQueue's, under admission fair sharing.
};

// Those of one ClusterQueue. The order within the sets means nothing.
struct Reservations {
  std::set<const Reservation*> active;
  std::set<const Reservation*> evicting;
};

// How much of what can be borrowed a member of a cohort has, by its most borrowed resource.
struct Share {
  // A borrower of weight 0 is above every other.
  bool weightless = false;
  double value = 0;

  int64_t rounded() const;
  auto operator<=>(const Share&) const = default;
};

class QuotaNode {
 public:
  void add_usage(UsageView view, const Usage& usage, int sign = +1);
  void remove_usage(UsageView view, const Usage& usage) { add_usage(view, usage, -1); }
  // Adds a reservation to both views of usage, or with a negative sign removes it.
  void apply(const Reservation& reservation, int sign);

  // Its own, and for a cohort also what its members lend.
  Quantity quota(const FlavorResource& key) const { return account(key).quota; }
  Quantity borrowing_limit(const FlavorResource& key) const { return account(key).borrowing_limit; }
  Quantity projected(const FlavorResource& key) const { return account(key).used[1]; }
  // The most that it could have, were nothing else running.
  Quantity capacity(const FlavorResource& key) const;
  // Negative when it or a cohort above it is overdrawn.
  Quantity available(UsageView view, const FlavorResource& key) const;
  // What can be admitted now.
  Quantity free(const FlavorResource& key) const;
  bool has_room_for(const Usage& usage) const;
  // Once the evictions have finished.
  bool will_have_room_for(const Usage& usage) const;

  // Of any resource in the usage, or of any at all.
  bool borrows_any(const Usage& usage) const;
  bool borrows_any() const;
  // The lowest node, from this one up, whose quota would cover `more`; else null.
  const QuotaNode* lender(const FlavorResource& key, Quantity more) const;
  Share share() const;

  const QuotaNode& root() const { return parent != nullptr ? parent->root() : *this; }
  bool is_under(const QuotaNode& other) const;
  std::string path() const;

  std::string name;
  QuotaNode* parent = nullptr;
  std::vector<QuotaNode*> children;
  int height = 0;
  // How many Workloads at or below it are being evicted.
  int64_t evicting_count = 0;
  // Null for a cohort.
  const Reservations* reservations = nullptr;
  bool orders_by_usage = false;
  Duration min_run_time{};

 private:
  friend class CohortTree;

  struct Account {
    Quantity quota;
    Quantity kept;  // The part that is never lent.
    Quantity borrowing_limit = Quantity::unlimited();
    std::optional<Quantity> lending_limit;
    std::array<Quantity, 2> used;
  };

  const Account& account(const FlavorResource& key) const;
  void move(UsageView view, const FlavorResource& key, Quantity delta);
  void set_quotas(const std::vector<ResourceGroup>& groups, double weight);
  void sum_quotas();
  void find_lendable();

  ByFlavorResource<Account> accounts_;
  double weight_ = 1;
  Resources lendable_;  // What the members of a cohort can borrow at the most, over all flavors.
};

// A node for each ClusterQueue, and for each cohort that is defined or named, with nothing in use.
// A queue below a cycle of cohorts stands alone.
class CohortTree {
 public:
  CohortTree() = default;
  explicit CohortTree(const Listers& listers);

  QuotaNode* queue(const std::string& name) const;
  const QuotaNode* cohort(const std::string& name) const;

 private:
  QuotaNode& cohort_node(const std::string& name, const Listers& listers);

  std::map<std::string, std::unique_ptr<QuotaNode>> queues_;
  std::map<std::string, std::unique_ptr<QuotaNode>> cohorts_;
};

// Adds to the projected usage for as long as it lives.
class AssumedUsage {
 public:
  AssumedUsage(QuotaNode& node, const Usage& usage) : node_(node), usage_(usage) {
    node_.add_usage(UsageView::Projected, usage_);
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): the accounts exist, so nothing is allocated.
  ~AssumedUsage() { node_.remove_usage(UsageView::Projected, usage_); }
  AssumedUsage(const AssumedUsage&) = delete;
  AssumedUsage& operator=(const AssumedUsage&) = delete;

 private:
  QuotaNode& node_;
  const Usage& usage_;
};

}  // namespace kferry::scheduler
