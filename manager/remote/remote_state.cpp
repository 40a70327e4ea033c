#include "manager/remote/remote_state.h"

#include <utility>

#include "common/api/kueue_takeover.h"
#include "common/api/names.h"

namespace kferry::remote {
namespace {

// For a copy that a worker has finished or evicted, and would do no better with again.
std::optional<Rejection> failure_to_run(const Workload& copy) {
  using enum RejectionReason;
  static const std::map<std::string_view, RejectionReason> kReasons{
      {"OutOfSync", FailedToStart},
      {"FailedToStart", FailedToStart},
      {"PodsReadyTimeout", PodsReadyTimeout},
      {"DeactivatedDueToRequeuingLimitExceeded", PodsReadyTimeout},
      {"NodeFailures", NodeFailures}};
  for (const std::string_view type : {condition::kFinished, condition::kEvicted}) {
    const Condition* ended = copy.status.conditions.if_true(type);
    if (ended == nullptr || !kReasons.contains(ended->reason)) continue;
    return Rejection{kReasons.at(ended->reason),
                     fmt::format("{}: {}", ended->reason, ended->message)};
  }
  return {};
}

// The label outlasts the owner.
bool was_never_adopted(const Workload& copy) {
  return copy.owner() == nullptr && copy.meta.label(label::kJobUid).empty();
}

}  // namespace

int64_t attempt_of(const Meta& copy, const Workload& hub) {
  return is_marked_as(copy, annotation::kHubUid, hub.meta.uid) ? attempt_marked_on(copy) : 0;
}

std::string short_uid_of(const Workload& copy) {
  constexpr size_t kDigits = 12;
  return copy.meta.uid.substr(copy.meta.uid.size() - std::min(copy.meta.uid.size(), kDigits));
}

bool is_late_duplicate(const Workload& copy, const Workload& hub) {
  return was_never_adopted(copy) && !copy.meta.uid.ends_with(hub.status.dispatch.copy);
}

bool has_no_member_yet(const Workload& copy, const Workload& hub) {
  return copy.is_group() && was_never_adopted(copy) &&
         attempt_of(copy.meta, hub) == hub.status.dispatch.attempt && !is_late_duplicate(copy, hub);
}

void CopyHistory::on_job_event(const jobs::JobPtr& copy, int64_t attempt, bool is_last_version) {
  if (create_unanswered == attempt) create_unanswered = 0;
  // An end that came after a deletion was caused by it, and says nothing about the work.
  if (copy->outcome && !copy->meta.deleting && !is_last_version) finished = copy;
  if (copy->ran) {
    never_started = 0;
  } else if (is_last_version) {
    unbound_uid = copy->meta.uid;
    if (unbound_uid == owner_uid) never_started = attempt;
  }
}

void CopyHistory::on_workload_event(const Workload& copy, int64_t attempt, bool is_last_version,
                                    SteadyTime now) {
  deactivated_at = copy.spec.active ? std::nullopt : std::optional(deactivated_at.value_or(now));
  // A job starts only through the Workload that it owns. But an attempt may have two copies in
  // turn: an offer is made again, or its first create lands late.
  if (was_never_adopted(copy)) {
    if (is_last_version && adopted != attempt) never_started = attempt;
    return;
  }
  if (std::exchange(adopted, attempt) != attempt && never_started == attempt) never_started = 0;
  if (copy.meta.controller) {
    owner_uid = copy.meta.controller->uid;
    if (unbound_uid == owner_uid) never_started = attempt;
  }
}

std::optional<MemberHistory::Copy> MemberHistory::copy_of(const jobs::Job& member,
                                                          int64_t attempt) const {
  const auto known = by_hub_uid_.find(member.meta.uid);
  if (known == by_hub_uid_.end() || attempt != attempt_) return {};
  return known->second;
}

void MemberHistory::record(const Meta& copy, int64_t attempt, Copy state) {
  if (attempt > attempt_) {
    by_hub_uid_.clear();
    attempt_ = attempt;
  }
  const std::string uid(copy.annotation(annotation::kOriginUid));
  if (attempt != attempt_ || uid.empty()) return;
  // The watch may have shown the copy before the create gave up.
  Copy& known = by_hub_uid_[uid];
  if (state == Copy::Unanswered && known == Copy::Sent) return;
  // A create that timed out may land after the copy that took its place has run and gone.
  if (known != Copy::Ran) known = state;
}

void MemberHistory::expect(const Workload& hub, const Workload* before) {
  const int64_t attempt = hub.status.dispatch.attempt;
  if (std::exchange(attempt_, attempt) != attempt) by_hub_uid_.clear();
  std::erase_if(by_hub_uid_, [&](const auto& each) { return !hub.is_owned_by(each.first); });
  for (const auto& [uid, unused] : hub.members) {
    if (before == nullptr || !before->is_owned_by(uid)) by_hub_uid_.try_emplace(uid, Copy::Unsent);
  }
}

void MemberHistory::on_watch_gap() {
  for (auto& [uid, state] : by_hub_uid_) {
    if (state == Copy::Unanswered) state = Copy::Sent;
  }
}

void RemoteState::refuse(const Workload& hub, Refusal given, SteadyTime now) {
  given.requeue_count = hub.status.requeue_count;
  given.retry_at = now + backoff(kFirstRetry, kLongestRetry, ++refusals);
  refusal = std::move(given);
}

bool RemoteState::reject_job(const Workload& hub, Rejection rejection, SteadyTime now) {
  const int64_t attempt = hub.status.dispatch.attempt;
  if (refusal && refusal->of_job && refusal->attempt == attempt) return false;
  refuse(hub, {std::move(rejection), true, attempt}, now);
  return true;
}

void RemoteState::record_error(const Result<Json>& answer) {
  if (answer || answer.error().kind == Failure::Conflict) {
    last_error.clear();
  } else if (last_error.empty()) {
    last_error = answer.error().message;
  }
}

void RemoteState::on_read(const Workload& hub, const Action& read, const Result<Json>& answer,
                          std::string_view origin, SteadyTime now) {
  const int64_t attempt = hub.status.dispatch.attempt;
  const bool is_missing = !answer && answer.error().kind == Failure::NotFound;
  const bool is_reference =
      read.kind == &kinds::kServiceAccount || read.kind == &kinds::kPersistentVolumeClaim;
  if (is_reference && (answer || answer.error().kind == Failure::Rejected)) {
    checks.found.push_back({read.kind, read.key.name});
  } else if (is_reference && is_missing) {
    checks.found.clear();
    refuse(hub, {Rejection::of(answer.error()), true, attempt}, now);
  } else if (answer || is_missing) {
    checks.name_taken = {};
    if (is_missing || decode_meta(*answer).label(label::kOrigin) == origin) return;
    const std::string why = fmt::format("a {} named {} exists there, and is not ours",
                                        read.kind->name, read.key.text());
    refuse(hub, {{RejectionReason::NameTaken, why}, read.kind != &kinds::kWorkload, attempt}, now);
  } else if (last_error.empty()) {
    last_error = answer.error().message;
  }
}

void RemoteState::on_create(const Workload& hub, const Action& create, const Result<Json>& answer,
                            SteadyTime now) {
  const Meta copy = decode_meta(create.body);
  const int64_t attempt = attempt_of(copy, hub);
  const bool of_job = create.kind != &kinds::kWorkload;
  const bool of_member = of_job && hub.is_group();
  if (!of_member) checks.found.clear();
  const std::string first_error = std::exchange(last_error, {});
  if (answer) {
    if (of_member) members.record(copy, attempt, MemberHistory::Copy::Sent);
    if (refusal && refusal->of_job == of_job) refusal.reset();
    return;
  }
  const Error& error = answer.error();
  if (error.kind == Failure::AlreadyExists) {
    checks.name_taken = {create.kind, create.key.name};
    return;
  }
  if (error.kind == Failure::Rejected || error.kind == Failure::NotFound) {
    refuse(hub, {Rejection::of(error), of_job, attempt}, now);
    return;
  }
  last_error = first_error.empty() ? error.message : first_error;
  if (error.kind != Failure::OutcomeUnknown || !of_job) return;
  if (of_member) {
    members.record(copy, attempt, MemberHistory::Copy::Unanswered);
  } else {
    history.create_unanswered = attempt;
  }
}

void RemoteState::on_job_event(const Workload& hub, const jobs::JobPtr& copy,
                               bool is_last_version) {
  using enum MemberHistory::Copy;
  const int64_t attempt = attempt_of(copy->meta, hub);
  if (attempt == 0) return;
  if (hub.is_group()) {
    const MemberHistory::Copy unbound = is_last_version ? DeletedUnbound : Sent;
    members.record(copy->meta, attempt, copy->ran ? Ran : unbound);
  } else {
    history.on_job_event(copy, attempt, is_last_version);
  }
}

void RemoteState::on_workload_event(const Workload& hub, const Workload& copy, bool is_last_version,
                                    SteadyTime now) {
  const int64_t attempt = attempt_of(copy.meta, hub);
  if (attempt == 0 || is_late_duplicate(copy, hub)) return;
  history.on_workload_event(copy, attempt, is_last_version, now);
  if (is_last_version) checks.found.clear();
  if (refusal && refusal->attempt == attempt && refusal->of_job) {
    // The job may have taken long to stop, and the next offer must still find the refusal.
    if (is_last_version) refusal->retry_at = now + backoff(kFirstRetry, kLongestRetry, refusals);
  } else if (std::optional<Rejection> failure = failure_to_run(copy)) {
    refuse(hub, {std::move(*failure), true, attempt}, now);
  }
}

}  // namespace kferry::remote
