// On a hub, quota is of use only together with room on one worker.
#include "common/scheduler/preemption.h"

namespace kferry::scheduler {
namespace {

// Each costs a search for victims.
constexpr size_t kWorkersCompared = 32;

// The highest priority that is preempted, and then the work that is lost.
std::tuple<int64_t, double, size_t> cost_of(const Preemption& preemption, const Usage& need,
                                            WallTime now) {
  int64_t priority = INT64_MIN;
  double lost = 0;
  for (const Victim& victim : preemption.victims) {
    const Reservation& it = *victim.reservation;
    priority = std::max(priority, it.priority);
    double size = 0;
    for (const auto& [key, amount] : need) {
      if (amount.positive()) size = std::max(size, amount_in(it.usage, key).over(amount));
    }
    if (it.has_started) lost += size * static_cast<double>((now - it.started_at).count());
  }
  return {priority, lost, preemption.victims.size()};
}

}  // namespace

std::optional<Preemption> find_victims_on(std::span<const WorkerShortfall> workers,
                                          Preemptor preemptor, const Usage& need,
                                          const Usage& lacking) {
  std::optional<Preemption> best;
  size_t compared = 0;
  for (const WorkerShortfall& worker : workers) {
    preemptor.worker = &worker;
    std::optional<Preemption> found = find_victims(preemptor, need, lacking);
    if (!found) continue;
    // The quota is on its way back already.
    if (found->victims.empty()) return found;
    found->worker = worker.worker;
    if (!best || cost_of(*found, need, preemptor.now) < cost_of(*best, need, preemptor.now))
      best = std::move(found);
    if (++compared == kWorkersCompared) break;
  }
  if (best) return best;
  // It may still go ahead of those that only wait for a worker, who lose nothing.
  preemptor.worker = nullptr;
  preemptor.spares_running = true;
  return find_victims(preemptor, need, lacking);
}

}  // namespace kferry::scheduler
