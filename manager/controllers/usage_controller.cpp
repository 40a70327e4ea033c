#include "manager/controllers/usage_controller.h"

#include "common/api/names.h"
#include "common/kube/loop/log.h"

namespace kferry::manager {
namespace {

constexpr int64_t kFailuresBorne = 5;
constexpr size_t kManyIds = 1000;
constexpr size_t kMostUncounted = 200'000;
constexpr Duration kExpiryInterval = 6h;

// Those that have ended and may be uncounted, by their ids.
std::map<std::string, Attempt> ended_on(const Workload* workload) {
  std::map<std::string, Attempt> all;
  const Condition* record =
      workload != nullptr ? workload->status.conditions.find(condition::kAttempts) : nullptr;
  if (record == nullptr) return all;
  Attempts attempts = Attempts::of(*workload);
  for (Attempt& each : attempts.all) {
    if (each.end && each.meter) all[each.id(workload->meta)] = std::move(each);
  }
  return all;
}

}  // namespace

UsageController::UsageController(kube::Cluster& hub, core::Controllers& core, const Config& config)
    : hub_(hub),
      core_(core),
      journal_{config.own_namespace, std::string(usage::kJournalName)},
      records_(hub, {.kind = &kinds::kConfigMap,
                     .ns = config.own_namespace,
                     .label = std::string(usage::kLabel)}),
      reconciler_(hub, {.decide = [this](const Key& /*key*/) { return decide(); },
                        .on_result =
                            [this](const Key& /*key*/, const Action& /*action*/,
                                   const Result<Json>& answer) {
                              failures_ = answer ? 0 : failures_ + 1;
                              if (answer) {
                                set_problem("");
                              } else if (answer.error().kind == Failure::Rejected ||
                                         failures_ >= kFailuresBorne) {
                                set_problem(answer.error().message);
                              }
                            }}) {
  core.workloads().on_change([this](const auto& change) { on_workload_event(change); });
  records_.on_change([this](const auto& change) {
    if (change.key() == journal_) on_journal_event();
    reconciler_.add(journal_);
  });
}

workload::Metering UsageController::metering() const {
  static const std::set<std::string> kNone;
  const usage::Record* journal = records_.find(journal_);
  const std::set<std::string>& counted = journal != nullptr ? journal->counted : kNone;
  return {&counted, counted.size() > kManyIds, problem_.empty() && !records_.has_list_error()};
}

void UsageController::note_uncounted(const Workload& workload, const Attempt& attempt) {
  const std::string id = attempt.id(workload.meta);
  if (metering().counted->contains(id)) return;
  if (uncounted_.size() < kMostUncounted && !uncounted_.contains(id))
    uncounted_[id] = {workload.meta.key, usage::Totals::of(workload, attempt, {})};
  const SteadyTime now = hub_.now().steady;
  const SteadyTime due = workload.meta.deleting ? written_at_ + kShortInterval : now + kInterval;
  due_ = std::min(due, due_.value_or(due));
  reconciler_.add(journal_);
}

void UsageController::on_workload_event(const kube::Cache<Workload>::Change& change) {
  const Workload* before = change.before.get();
  const Workload* after = change.after.get();
  if (before != nullptr && after != nullptr && before->meta.uid == after->meta.uid &&
      before->meta.deleting == after->meta.deleting &&
      before->meta.finalizers == after->meta.finalizers) {
    const Condition* old = before->status.conditions.find(condition::kAttempts);
    const Condition* next = after->status.conditions.find(condition::kAttempts);
    if (next == nullptr || (old != nullptr && *old == *next)) return;
  }
  if (const std::optional<Attempt> ended = attempt_ended(before, after, hub_.now().wall)) {
    if (hub_.is_leader()) log::info("attempt ended: {}", usage::describe_end(*before, *ended));
    note_uncounted(*before, *ended);
  }
  for (const auto& [id, attempt] : ended_on(before)) on_workloads_.erase(id);
  for (const auto& [id, attempt] : ended_on(after)) {
    on_workloads_[id] = change.key();
    note_uncounted(*after, attempt);
  }
}

void UsageController::on_journal_event() {
  const workload::Metering now = metering();
  for (const std::string& id : *now.counted) {
    const bool is_new = uncounted_.erase(id) > 0;
    if ((is_new || now.wants_meters_removed) && on_workloads_.contains(id))
      core_.enqueue(on_workloads_.at(id));
  }
  if (uncounted_.empty()) due_.reset();
}

void UsageController::set_problem(std::string problem) {
  if (std::exchange(problem_, std::move(problem)) == problem_ || problem_.empty()) return;
  log::error("cannot record the usage, which is lost if this process ends first: {}", problem_);
  for (const auto& [id, workload] : on_workloads_) core_.enqueue(workload);
}

Plan UsageController::decide() {
  if (records_.has_list_error()) return {};
  const Now now = hub_.now();
  if (due_ > now.steady) return {.wake_after = *due_ - now.steady};
  const usage::Ledger ledger{journal_.ns, records_.all(), now.wall};
  if (uncounted_.empty()) return {.actions = ledger.expire(), .wake_after = kExpiryInterval};
  Result<std::vector<Action>> writes = ledger.count(
      uncounted_, [this](const std::string& id) { return on_workloads_.contains(id); });
  if (!writes) {
    set_problem(writes.error().message);
    return {};
  }
  written_at_ = now.steady;
  due_ = now.steady + kShortInterval;
  return {.actions = std::move(*writes)};
}

}  // namespace kferry::manager
