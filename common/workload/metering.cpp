#include "common/workload/metering.h"

#include "common/api/attempts.h"
#include "common/api/names.h"
#include "common/scheduler/usage.h"

namespace kferry::workload {
namespace {

constexpr size_t kMostEarlierEntries = 200;
constexpr Duration kLate = 10s;

Meter::Rates rates_of(const Draft& draft) {
  constexpr double kGib = 1 << 30;
  Meter::Rates rates;
  for (const auto& [key, amount] : scheduler::usage_of(*draft.status.admission, draft.seen)) {
    if (amount.positive())
      rates[{key.flavor(), key.resource()}] =
          amount.approximate() / (is_metered_in_gib(key.resource()) ? kGib : 1);
  }
  return rates;
}

void change_rates(Meter& meter, Meter::Rates rates, WallTime now) {
  meter.earlier = meter.until(now);
  meter.since = std::max(meter.since, now);
  meter.rates = std::move(rates);
  // The oldest day is added to the next, so that the sum stays.
  while (meter.earlier.size() > kMostEarlierEntries) {
    const auto next = meter.earlier.upper_bound({meter.earlier.begin()->first[0], "\x7f"});
    if (next == meter.earlier.end()) return;
    const auto oldest = meter.earlier.extract(meter.earlier.begin());
    meter.earlier[{next->first[0], oldest.key()[1], oldest.key()[2]}] += oldest.mapped();
  }
}

void end_attempt(Attempt& attempt, const Draft& draft, const Metering& metering) {
  using enum Attempt::Outcome;
  const Conditions& conditions = draft.status.conditions;
  WallTime end = draft.now;
  if (const Condition* finished = conditions.if_true(condition::kFinished)) {
    const bool is_well =
        finished->reason == "Succeeded" || finished->reason == "WorkloadSliceReplaced";
    attempt.outcome = is_well ? Succeeded : Failed;
    if (finished->reason != name_of(attempt.outcome)) attempt.reason = finished->reason;
    end = std::min({end, finished->since, metering.ended ? metering.ended->at : end});
  } else if (metering.ended) {
    attempt.outcome = metering.ended->success ? Succeeded : Failed;
    end = std::min(end, metering.ended->at);
  } else if (draft.seen.meta.deleting) {
    attempt.outcome = Failed;
    attempt.reason = "Deleted";
  } else {
    attempt.outcome = Evicted;
    attempt.reason =
        conditions.reason(draft.status.evicted() ? condition::kEvicted : condition::kQuotaReserved);
  }
  attempt.end = std::max(whole_seconds(end), attempt.start);
}

}  // namespace

bool meter(Draft& draft, const Metering& metering, bool is_leaving) {
  const WorkloadStatus& status = draft.status;
  // What tells of the end may be gone by the time that the Workload finishes.
  const bool ended_long_ago = metering.ended && metering.ended->at + kLate < draft.now;
  const bool runs = status.reserved() && status.admitted() && !is_leaving && !ended_long_ago;
  if (!runs && status.conditions.find(condition::kAttempts) == nullptr) return false;
  const Attempts stored = Attempts::of(draft.seen);
  Attempts attempts = stored;
  const WallTime admitted =
      runs ? whole_seconds(status.conditions.find(condition::kAdmitted)->since) : WallTime();
  const std::string_view cluster =
      status.dispatch.cluster.empty() ? kHubName : status.dispatch.cluster;
  Attempt* current = attempts.running();
  if (current != nullptr && (!runs || current->start < admitted || !current->meter)) {
    end_attempt(*current, draft, metering);
    current = nullptr;
  }
  if (current != nullptr) {
    // The last rates of a job that has ended would reach back to before they were seen.
    Meter::Rates rates = rates_of(draft);
    if (rates != current->meter->rates && !metering.ended)
      change_rates(*current->meter, std::move(rates), whole_seconds(draft.now));
  } else if (const Attempt last = attempts.all.empty() ? Attempt() : attempts.all.back();
             runs && (last.start < admitted || last.outcome == Attempt::Outcome::Evicted)) {
    const WallTime start = std::max(admitted, last.end.value_or(admitted));
    attempts.all.push_back(
        {.number = last.number + 1,
         .cluster = std::string(cluster),
         .start = start,
         .meter = Meter{draft.seen.spec.queue_name, status.admission->cluster_queue, start,
                        rates_of(draft)}});
  }

  const bool rides_along = attempts != stored || status != draft.seen.status;
  const bool has_finalizer = draft.seen.meta.has_finalizer(finalizer::kInUse);
  const bool goes_soon = has_finalizer && (status.finished() || is_leaving);
  bool awaits_count = false;
  for (Attempt& each : attempts.all) {
    if (!each.meter) continue;
    if (!each.end || !metering.counted->contains(each.id(draft.seen.meta))) {
      awaits_count = true;
    } else if (rides_along || (metering.wants_meters_removed && !goes_soon)) {
      each.meter.reset();
    }
  }
  if (attempts != stored) {
    attempts.had_finalizer = has_finalizer;
    attempts.store(draft.status.conditions, draft.now);
  }
  return awaits_count && metering.is_in_order;
}

}  // namespace kferry::workload
