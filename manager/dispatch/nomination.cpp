#include "manager/dispatch/nomination.h"

#include <algorithm>
#include <utility>

#include "common/api/names.h"

namespace kferry::dispatch {
namespace {

using workload::Draft;

class Nominator {
 public:
  Nominator(Pass& pass, std::span<const WorkerVerdict> verdicts)
      : pass_(pass), draft_(pass.draft), seen_(pass.seen), verdicts_(verdicts) {
    std::set<size_t> usable;
    for (size_t i = 0; i < verdicts.size(); ++i) {
      const Worker& worker = seen_.workers[i];
      const bool gives_way = worker.is_claimed && verdicts[i].answer != Answer::Admitted &&
                             verdicts[i].answer != Answer::Rejected;
      chosen_.push_back(!worker.excluded && !gives_way &&
                        std::ranges::count(draft_.status.nominated_clusters, worker.name) > 0);
      order_.push_back(i);
      if (verdicts[i].answer != Answer::Rejected) usable.insert(worker.preference.tier);
    }
    std::ranges::sort(order_, {},
                      [&](size_t i) { return std::pair(seen_.workers[i].preference, i); });
    if (seen_.policy == nullptr) return;
    const WallTime since = draft_.seen.waiting_since();
    tiers_ = fleet::OpenTiers::of(seen_.policy->tiers, usable, draft_.now - since);
    if (tiers_.next_opens_after) draft_.wait_until(since + *tiers_.next_opens_after);
  }

  void add_all() {
    for (size_t i = 0; i < chosen_.size(); ++i) chosen_[i] = chosen_[i] || is_candidate(i);
  }

  void add_a_round() {
    const WallTime since = offered_since(draft_.status);
    const int64_t rounds = std::max<int64_t>((draft_.now - since) / kIncrementalRound, 0) + 1;
    const auto counts = [&](size_t i) { return verdicts_[i].answer != Answer::Rejected; };
    int64_t places = rounds * seen_.incremental_step;
    for (size_t i = 0; i < chosen_.size(); ++i) places -= chosen_[i] && counts(i) ? 1 : 0;
    for (const size_t i : order_) {
      if (!is_candidate(i)) continue;
      if (places <= 0) {
        draft_.wait_until(since + rounds * kIncrementalRound);
        return;
      }
      chosen_[i] = true;
      places -= counts(i) ? 1 : 0;
    }
  }

  void add_the_best() {
    bool awaited = false;
    for (size_t i = 0; i < chosen_.size(); ++i) {
      if (chosen_[i] && verdicts_[i].answer == Answer::Admitted) return;
      // With a message, the offer is failing to get through.
      awaited = awaited || (chosen_[i] && verdicts_[i].answer == Answer::Awaited &&
                            verdicts_[i].message.empty());
    }
    // The stored time is rounded down, by up to a second.
    const auto wait_for_answer = [&] {
      return draft_.wait_until(offered_since(draft_.status) + 1s +
                               kAnswerTimeout * std::ranges::count(chosen_, true));
    };
    if (awaited && (wait_for_answer() || awaits_busy_worker(pass_, verdicts_))) return;
    for (const size_t i : order_) {
      if (is_candidate(i) && verdicts_[i].answer != Answer::Rejected && seen_.workers[i].has_room) {
        chosen_[i] = true;
        wait_for_answer();
        return;
      }
    }
    join_queues();
  }

  // Queue status is only a guide, and says nothing of victims. But each queue costs writes.
  void join_queues() {
    const WallTime since = offered_since(draft_.status);
    int64_t places = kFirstQueues;
    Duration next = kFirstWidening;
    for (; since + next <= draft_.now && places < std::ssize(chosen_); next *= 2) places *= 2;
    for (size_t i = 0; i < chosen_.size(); ++i) {
      // After a rejection two more are asked, so that all have soon had their say.
      if (chosen_[i] && verdicts_[i].answer != Answer::Unreachable)
        places += verdicts_[i].answer == Answer::Rejected ? 1 : -1;
    }
    for (const bool only_preemptors : {true, false}) {
      for (const size_t i : order_) {
        if (!is_candidate(i) || (only_preemptors && !seen_.workers[i].may_preempt)) continue;
        if (places <= 0) {
          draft_.wait_until(since + next);
          return;
        }
        chosen_[i] = true;
        places -= verdicts_[i].answer == Answer::Rejected ? 0 : 1;
      }
    }
  }

  void write() {
    draft_.status.nominated_clusters.clear();
    for (size_t i = 0; i < chosen_.size(); ++i) {
      if (chosen_[i]) draft_.status.nominated_clusters.push_back(seen_.workers[i].name);
    }
  }

 private:
  bool is_candidate(size_t i) const {
    const Worker& worker = seen_.workers[i];
    if (seen_.most_nominees &&
        std::cmp_greater_equal(std::ranges::count(chosen_, true), *seen_.most_nominees))
      return false;
    return !chosen_[i] && worker.connected && !worker.excluded && !worker.is_claimed &&
           (!worker.preference.is_new_to_it || tiers_.has(worker.preference.tier));
  }

  Pass& pass_;
  Draft& draft_;
  const Observation& seen_;
  std::span<const WorkerVerdict> verdicts_;
  std::vector<bool> chosen_;
  std::vector<size_t> order_;
  fleet::OpenTiers tiers_;
};

}  // namespace

std::string place_of(const Workload* workload) {
  if (workload == nullptr || !workload->status.reserved() || workload->status.evicted()) return "";
  const DispatchState& state = workload->status.dispatch;
  return state.phase == DispatchPhase::OnHub ? std::string(kHubName) : state.cluster;
}

WallTime offered_since(const WorkloadStatus& status) {
  WallTime since = status.reserved_since();
  for (const CheckState& check : status.checks) since = std::max(since, check.since);
  return since;
}

bool awaits_busy_worker(Pass& pass, std::span<const WorkerVerdict> verdicts) {
  Draft& draft = pass.draft;
  const Observation& seen = pass.seen;
  if (draft.now - offered_since(draft.status) >= kBusyWorkerTimeout) return false;
  for (size_t i = 0; i < verdicts.size(); ++i) {
    const Worker& worker = seen.workers[i];
    const bool awaited = verdicts[i].answer == Answer::Awaited && verdicts[i].message.empty() &&
                         std::ranges::count(draft.status.nominated_clusters, worker.name) > 0;
    if (awaited && worker.answered_at != SteadyTime{} &&
        draft.wait_until(draft.now + (worker.answered_at + kAnswerTimeout - seen.now)))
      return true;
  }
  return false;
}

void nominate(Pass& pass, std::span<const WorkerVerdict> verdicts) {
  const Observation& seen = pass.seen;
  if (seen.dispatcher == Dispatcher::External) return;
  Nominator nominator(pass, verdicts);
  if (seen.dispatcher == Dispatcher::BestFit) {
    nominator.add_the_best();
  } else if (seen.dispatcher == Dispatcher::Incremental) {
    nominator.add_a_round();
  } else {
    nominator.add_all();
  }
  nominator.write();
}

}  // namespace kferry::dispatch
