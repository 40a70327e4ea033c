#include "common/scheduler/quota_tree.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

namespace kferry::scheduler {
namespace {

Quantity at_least_zero(Quantity amount) { return std::max(amount, Quantity{}); }

}  // namespace

int64_t Share::rounded() const {
  return weightless || value >= 9e18 ? INT64_MAX : static_cast<int64_t>(std::ceil(value));
}

const QuotaNode::Account& QuotaNode::account(const FlavorResource& key) const {
  static const Account kNone;
  const auto found = accounts_.find(key);
  return found != accounts_.end() ? found->second : kNone;
}

void QuotaNode::move(UsageView view, const FlavorResource& key, Quantity delta) {
  // A parent sees only what goes beyond the part that its member keeps to itself.
  for (QuotaNode* node = this; node != nullptr && delta != Quantity{}; node = node->parent) {
    Account& here = node->accounts_[key];
    Quantity& used = here.used[static_cast<size_t>(view)];
    const Quantity passed_on = at_least_zero(used - here.kept);
    used += delta;
    delta = at_least_zero(used - here.kept) - passed_on;
  }
}

void QuotaNode::add_usage(UsageView view, const Usage& usage, int sign) {
  for (const auto& [key, amount] : usage) move(view, key, sign > 0 ? amount : Quantity{} - amount);
  if (index && view == UsageView::Projected) index->on_usage_changed(*this);
}

void QuotaNode::apply(const Reservation& reservation, int sign) {
  add_usage(UsageView::Current, reservation.usage, sign);
  if (!reservation.evicting) add_usage(UsageView::Projected, reservation.usage, sign);
  if (index) index->apply(*this, reservation, sign);
}

Quantity QuotaNode::capacity(const FlavorResource& key) const {
  const Account& here = account(key);
  if (parent == nullptr) return here.quota;
  return std::min(here.kept + parent->capacity(key), here.quota + here.borrowing_limit);
}

Quantity QuotaNode::available(UsageView view, const FlavorResource& key) const {
  const Account& here = account(key);
  const Quantity used = here.used[static_cast<size_t>(view)];
  if (parent == nullptr) return here.quota - used;
  return std::min(at_least_zero(here.kept - used) + parent->available(view, key),
                  here.quota + here.borrowing_limit - used);
}

Quantity QuotaNode::free(const FlavorResource& key) const {
  return at_least_zero(
      std::min(available(UsageView::Current, key), available(UsageView::Projected, key)));
}

bool QuotaNode::has_room_for(const Usage& usage) const {
  return std::ranges::all_of(usage,
                             [&](const auto& each) { return each.second <= free(each.first); });
}

bool QuotaNode::will_have_room_for(const Usage& usage) const {
  return std::ranges::all_of(usage, [&](const auto& each) {
    return each.second <= at_least_zero(available(UsageView::Projected, each.first));
  });
}

bool QuotaNode::borrows_any(const Usage& usage) const {
  return std::ranges::any_of(usage, [&](const auto& each) {
    return each.second.positive() && projected(each.first) > quota(each.first);
  });
}

bool QuotaNode::borrows_any() const {
  return std::ranges::any_of(
      accounts_, [](const auto& each) { return each.second.used[1] > each.second.quota; });
}

const QuotaNode* QuotaNode::lender(const FlavorResource& key, Quantity more) const {
  const Account& here = account(key);
  if (here.used[1] + more <= here.quota) return this;
  if (parent == nullptr) return nullptr;
  return parent->lender(key, more - at_least_zero(here.kept - here.used[1]));
}

const QuotaNode* QuotaNode::covering(const Usage& more) const {
  const auto covers_all = [&](const QuotaNode& above) {
    return std::ranges::all_of(more, [&](const auto& each) {
      auto [key, amount] = each;
      if (!amount.positive()) return true;
      for (const QuotaNode* node = this; node != &above; node = node->parent) {
        const Account& here = node->account(key);
        amount = at_least_zero(amount - at_least_zero(here.kept - here.used[1]));
      }
      const Account& there = above.account(key);
      return there.used[1] + amount <= there.quota;
    });
  };
  const QuotaNode* node = this;
  while (node != nullptr && !covers_all(*node)) node = node->parent;
  return node;
}

Share QuotaNode::share() const {
  if (parent == nullptr) return {};
  Resources borrowed;
  for (const auto& [key, here] : accounts_) {
    if (here.used[1] > here.quota) borrowed[key.resource()] += here.used[1] - here.quota;
  }
  double largest = 0;
  for (const auto& [resource, amount] : borrowed) {
    const auto lendable = parent->lendable_.find(resource);
    if (lendable == parent->lendable_.end() || !lendable->second.positive()) continue;
    largest = std::max(largest, amount.times(1000).over(lendable->second));
  }
  if (largest == 0) return {};
  return weight_ > 0 ? Share{false, largest / weight_} : Share{true, largest};
}

bool QuotaNode::is_under(const QuotaNode& other) const {
  return this == &other || (parent != nullptr && parent->is_under(other));
}

std::string QuotaNode::path() const {
  return (parent != nullptr ? parent->path() : "") + "/" + name;
}

void QuotaNode::set_quotas(const std::vector<ResourceGroup>& groups, double weight) {
  weight_ = weight;
  for (const ResourceGroup& group : groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      for (const auto& [resource, given] : flavor.resources) {
        accounts_[{flavor.flavor, resource}] = {
            .quota = given.nominal,
            .borrowing_limit = given.borrowing_limit.value_or(Quantity::unlimited()),
            .lending_limit = given.lending_limit};
      }
    }
  }
}

void QuotaNode::sum_quotas() {
  for (QuotaNode* child : children) {
    child->sum_quotas();
    height = std::max(height, child->height + 1);
    for (const auto& [key, theirs] : child->accounts_)
      accounts_[key].quota += theirs.quota - theirs.kept;
  }
  for (auto& [key, here] : accounts_) {
    if (here.lending_limit) here.kept = at_least_zero(here.quota - *here.lending_limit);
  }
}

void QuotaNode::find_lendable() {
  if (children.empty()) return;
  for (const auto& [key, unused] : root().accounts_) lendable_[key.resource()] += capacity(key);
  for (QuotaNode* child : children) child->find_lendable();
}

CohortTree::CohortTree(const Listers& listers) {
  for (const auto& [key, cohort] : listers.cohorts.all()) {
    if (listers.has_root(key.name)) cohort_node(key.name, listers);
  }
  std::map<const QuotaNode*, std::shared_ptr<VictimIndex>> indexes;
  for (const auto& [key, queue] : listers.cluster_queues.all()) {
    QuotaNode& node = *(queues_[key.name] = std::make_unique<QuotaNode>());
    node.name = key.name;
    node.set_quotas(queue->spec.groups, queue->spec.fair_weight);
    if (queue->spec.cohort.empty() || !listers.has_root(queue->spec.cohort)) continue;
    node.parent = &cohort_node(queue->spec.cohort, listers);
    node.parent->children.push_back(&node);
    std::shared_ptr<VictimIndex>& index = indexes[&node.root()];
    if (!index) index = std::make_shared<VictimIndex>();
    node.index = index;
    node.number_in_index = index->add_queue(node);
  }
  for (const auto* nodes : {&cohorts_, &queues_}) {
    for (const auto& [name, node] : *nodes) {
      if (node->parent != nullptr) continue;
      node->sum_quotas();
      node->find_lendable();
    }
  }
}

QuotaNode& CohortTree::cohort_node(const std::string& name, const Listers& listers) {
  std::unique_ptr<QuotaNode>& slot = cohorts_[name];
  if (slot) return *slot;
  slot = std::make_unique<QuotaNode>();
  slot->name = name;
  const Cohort* defined = listers.cohorts.named(name);
  if (defined == nullptr) return *slot;
  slot->set_quotas(defined->spec.groups, defined->spec.fair_weight);
  if (!defined->spec.parent.empty()) {
    slot->parent = &cohort_node(defined->spec.parent, listers);
    slot->parent->children.push_back(slot.get());
  }
  return *slot;
}

QuotaNode* CohortTree::queue(const std::string& name) const {
  const auto found = queues_.find(name);
  return found != queues_.end() ? found->second.get() : nullptr;
}

const QuotaNode* CohortTree::cohort(const std::string& name) const {
  const auto found = cohorts_.find(name);
  return found != cohorts_.end() ? found->second.get() : nullptr;
}

}  // namespace kferry::scheduler
