#include "common/scheduler/usage_history.h"
#include <algorithm>

#include <cmath>

namespace kferry::scheduler {
namespace {

void add_scaled(PastUsage::Amounts& sum, const PastUsage::Amounts& more, double factor = 1) {
  for (const auto& [resource, amount] : more) sum[resource] += amount * factor;
}

PastUsage::Amounts over_all_flavors(const Usage& usage) {
  Resources sum;
  for (const auto& [key, amount] : usage) sum[key.resource()] += amount;
  PastUsage::Amounts amounts;
  for (const auto& [resource, amount] : sum) amounts[resource] = amount.approximate();
  return amounts;
}

}  // namespace

Json PastUsage::encode() const {
  Json all = Json::object();
  for (const auto& [resource, amount] : consumed) {
    const Quantity rounded = amount < 1e6 ? Quantity::millis(std::llround(amount * 1000))
                                          : Quantity::units(std::llround(std::min(amount, 9e18)));
    all.edit(resource) = rounded.format(resource);
  }
  return all;
}

double usage_score(const PastUsage::Amounts& amounts, double weight,
                   const UsageSharingConfig& config) {
  double sum = 0;
  for (const auto& [resource, amount] : amounts)
    sum += amount * (config.weights.contains(resource) ? config.weights.at(resource) : 1);
  return weight > 0 ? sum / weight : std::numeric_limits<double>::infinity();
}

PastUsage::Amounts stored_usage_of(const LocalQueue& queue) {
  PastUsage::Amounts amounts;
  for (const auto& [resource, amount] :
       queue.status.at("fairSharing.admissionFairSharingStatus.consumedResources").members())
    amounts[resource] = Quantity::from_json(amount).value_or(Quantity{}).approximate();
  return amounts;
}

const std::shared_ptr<PastUsage>& UsageHistory::entry(const Key& local_queue) {
  std::shared_ptr<PastUsage>& past = by_queue_[local_queue];
  if (!past) past = std::make_shared<PastUsage>();
  return past;
}

double UsageHistory::decay_in(Duration time) const {
  if (config_.half_life == Duration{}) return 0;
  return 1 - std::exp2(-std::chrono::duration<double>(time) / config_.half_life);
}

void UsageHistory::rescore(PastUsage& past) const {
  PastUsage::Amounts all = past.consumed;
  add_scaled(all, past.of_admissions);
  for (const auto& [workload, amounts] : past.of_reservations) add_scaled(all, amounts);
  past.score = usage_score(all, past.weight, config_);
}

void UsageHistory::update(const Key& key, const LocalQueue* queue) {
  if (queue == nullptr) {
    by_queue_.erase(key);
    return;
  }
  PastUsage& past = *entry(key);
  past.weight = queue->fair_weight;
  if (!past.sampled_at) past.consumed = stored_usage_of(*queue);
  rescore(past);
}

void UsageHistory::reserve(const Key& local_queue, const Key& workload, const Usage& usage) {
  PastUsage& past = *entry(local_queue);
  add_scaled(past.of_reservations[workload] = {}, over_all_flavors(usage),
             decay_in(config_.sampling_interval));
  rescore(past);
}

void UsageHistory::settle(const Key& local_queue, const Key& workload, bool was_admitted) {
  const auto found = by_queue_.find(local_queue);
  if (found == by_queue_.end()) return;
  PastUsage& past = *found->second;
  const auto reservation = past.of_reservations.extract(workload);
  if (!reservation) return;
  if (was_admitted) add_scaled(past.of_admissions, reservation.mapped());
  rescore(past);
}

WallTime UsageHistory::sample(const Key& local_queue, const Usage& admitted, WallTime now) {
  constexpr double kLeastShown = 0.0005;
  PastUsage& past = *entry(local_queue);
  if (past.sampled_at && past.of_admissions.empty() &&
      now < *past.sampled_at + config_.sampling_interval)
    return *past.sampled_at + config_.sampling_interval;
  // Nothing is known of the time in which no daemon ran.
  const double decay = decay_in(std::max(now - past.sampled_at.value_or(now), Duration{}));
  PastUsage::Amounts next = std::exchange(past.of_admissions, {});
  add_scaled(next, past.consumed, 1 - decay);
  add_scaled(next, over_all_flavors(admitted), decay);
  // So that an idle queue's writes come to an end.
  const PastUsage::Amounts in_use = over_all_flavors(admitted);
  std::erase_if(next, [&](const auto& each) {
    return each.second < kLeastShown && !in_use.contains(each.first);
  });
  past.consumed = std::move(next);
  past.sampled_at = now;
  rescore(past);
  return now + config_.sampling_interval;
}

}  // namespace kferry::scheduler
