// Quota across a tree of cohorts and ClusterQueues: what each may use, lend and borrow.
#pragma once

#include <array>
#include <compare>
#include <memory>
#include <set>
#include <span>

#include "common/scheduler/listers.h"
#include "common/scheduler/victim_index.h"

namespace kferry::scheduler {

// Usage is kept twice. An admission must fit both, while victims are sought in the second alone,
// so that nobody is preempted for quota that is already on its way back.
enum class UsageView {
  Current,    // Every reservation, until it is released.
  Projected,  // As it will be: without the evicted, and with those who wait for their quota.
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
  // The same for all of a usage at once.
  const QuotaNode* covering(const Usage& more) const;
  Share share() const;

  const QuotaNode& root() const { return parent != nullptr ? parent->root() : *this; }
  bool is_under(const QuotaNode& other) const;
  std::string path() const;

  std::string name;
  QuotaNode* parent = nullptr;
  std::vector<QuotaNode*> children;
  int height = 0;
  // One for the whole tree. Null for a cohort, and for a queue that is in none.
  std::shared_ptr<VictimIndex> index;
  size_t number_in_index = 0;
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
