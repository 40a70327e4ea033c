#include "common/scheduler/victim_index.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "common/scheduler/quota_tree.h"

namespace kferry::scheduler {
namespace {

// Beyond either, all answers are worked out anew. That reads each queue once.
constexpr size_t kMaxAnswers = 256;
constexpr size_t kMaxChangesPerQueue = 64;

}  // namespace

bool VictimIndex::Question::operator<(const Question& other) const {
  return borrowed != other.borrowed ? borrowed < other.borrowed : useful < other.useful;
}

size_t VictimIndex::add_queue(QuotaNode& queue) {
  members_.push_back({&queue});
  return members_.size() - 1;
}

void VictimIndex::on_usage_changed(const QuotaNode& queue) {
  Member& member = members_[queue.number_in_index];
  if (member.logged_up_to > read_up_to_) return;
  changed_.push_back(queue.number_in_index);
  member.logged_up_to = changed_.size();
}

void VictimIndex::apply(const QuotaNode& queue, const Reservation& reservation, int sign) {
  if (reservation.evicting) {
    apply_evicting(reservation, sign);
    return;
  }
  ++members_[queue.number_in_index].version;
  on_usage_changed(queue);
  if (!reservation.has_started) return;
  for (const Duration least : {queue.min_run_time, reservation.hubs_min_run_time}) {
    if (least == Duration{}) continue;
    const Protection protection{reservation.has_run_for(least), &reservation, &queue};
    if (sign > 0) {
      protections_.insert(protection);
    } else {
      protections_.erase(protection);
    }
  }
}

void VictimIndex::apply_evicting(const Reservation& reservation, int sign) {
  Keys used;
  for (const auto& [key, amount] : reservation.usage) {
    if (amount.positive()) used.push_back(key);
  }
  const auto alike =
      evicting_.try_emplace({reservation.priority, reservation.worker_lost, used}).first;
  if (sign > 0) {
    alike->second.insert(&reservation);
  } else {
    alike->second.erase(&reservation);
  }
  if (alike->second.empty()) evicting_.erase(alike);
}

VictimIndex::Protections VictimIndex::protections_after(WallTime now) const {
  return {protections_.lower_bound({.until = now}), protections_.end()};
}

const Borrowers& VictimIndex::borrowers(const Usage& lacking, const Usage* also_useful) {
  if (answers_.size() > kMaxAnswers || changed_.size() > kMaxChangesPerQueue * members_.size())
    forget_answers();
  Question asked;
  for (const auto& [key, amount] : lacking) {
    if (amount.positive()) asked.borrowed.push_back(key);
    asked.useful.push_back(key);
  }
  if (also_useful != nullptr) {
    for (const auto& [key, amount] : *also_useful) asked.useful.push_back(key);
  }
  const auto [found, is_new] = answers_.try_emplace(std::move(asked));
  auto& [question, answer] = *found;
  if (is_new || changed_.size() - answer.read_up_to > members_.size()) {
    answer.places.resize(members_.size());
    for (size_t i = 0; i < members_.size(); ++i) refresh(question, answer, i);
  } else {
    for (size_t i = answer.read_up_to; i < changed_.size(); ++i)
      refresh(question, answer, changed_[i]);
  }
  read_up_to_ = answer.read_up_to = changed_.size();
  return answer.borrowers;
}

void VictimIndex::refresh(const Question& question, Answer& answer, size_t number) const {
  QuotaNode& queue = *members_[number].queue;
  Answer::Place& place = answer.places[number];
  const bool borrows = std::ranges::any_of(question.borrowed, [&](const FlavorResource& key) {
    return queue.projected(key) > queue.quota(key);
  });
  const uint64_t version = borrows ? members_[number].version : 0;
  if (std::exchange(place.version, version) == version) return;
  if (place.entry) answer.borrowers.erase(*std::exchange(place.entry, std::nullopt));
  if (!borrows) return;
  std::optional<PreemptionRank> lowest;
  for (const Reservation* each : queue.reservations->active) {
    const auto is_used = [&](const FlavorResource& key) {
      return amount_in(each->usage, key).positive();
    };
    if ((!lowest || each->rank() < *lowest) && std::ranges::any_of(question.useful, is_used))
      lowest = each->rank();
  }
  if (lowest) place.entry = answer.borrowers.emplace(*lowest, &queue);
}

void VictimIndex::forget_answers() {
  answers_.clear();
  changed_.clear();
  read_up_to_ = 0;
  for (Member& member : members_) member.logged_up_to = 0;
}

}  // namespace kferry::scheduler
