#include "manager/fleet/scenario.h"

#include "common/api/hold.h"
#include "common/api/names.h"
#include "common/scheduler/growth.h"
#include "manager/remote/flavors.h"

namespace kferry::fleet {
namespace {

constexpr Duration kHorizon = std::chrono::days(30);
constexpr size_t kMostSteps = 50'000;
constexpr size_t kMostArrivals = 2'000;

template <typename T>
void feed(scheduler::Scheduler& scheduler, const scheduler::Lister<T>& lister) {
  for (const auto& [key, object] : lister.all()) scheduler.update(key, object);
}

}  // namespace

Scenario::Scenario(const FleetModel& model, Assumptions assumptions, const Job* trial)
    : model_(model), assumptions_(assumptions) {
  const scheduler::Listers& from = model.snapshot.listers;
  const auto feed_all = [&](const auto&... listers) { (feed(scheduler_, listers), ...); };
  feed_all(from.cluster_queues, from.local_queues, from.cohorts, from.flavors, from.checks,
           from.namespaces, from.limit_ranges, from.runtime_classes, from.claim_templates);
  for (const auto& [kind, key] : from.referable) scheduler_.update_reference(*kind, key, true);
  scheduler_.set_room_check(std::bind_front(&Scenario::shortfalls, this));
  for (const FleetModel::Pool& each : model.pools) pools_.push_back({.free = each.free});
  for (const std::shared_ptr<const Workload>& each : model.snapshot.workloads) {
    const auto chooser = model.snapshot.jobs.find(each->meta.key);
    add({.workload = each,
         .meta = chooser != model.snapshot.jobs.end() ? &chooser->second : nullptr,
         .rejections = each->status.dispatch.verdicts,
         .is_awaited = trial == nullptr && !each->status.admitted()});
  }
  if (trial != nullptr) add(*trial);
}

void Scenario::add(Job added) {
  const size_t number = jobs_.size();
  Job& job = jobs_.emplace_back(std::move(added));
  const Workload& workload = *job.workload;
  const WorkloadStatus& status = workload.status;
  numbers_[workload.meta.key] = number;
  job.route = &model_.route_of(workload);
  job.waiting_since = workload.waiting_since();
  std::erase_if(job.rejections,
                [](const Verdict& each) { return each.answer != Answer::Rejected; });
  awaited_ += job.is_awaited ? 1 : 0;
  scheduler_.update(workload.meta.key, job.workload);
  const std::optional<Hold> hold = Hold::of(status.conditions);
  if (!status.admission) {
    if (hold) quota_holders_.insert(number);
    if (job.route->policy != nullptr)
      wakes_.emplace(job.waiting_since + job.route->policy->reserve_after, number);
    return;
  }
  if (!status.admitted() && !status.evicted()) {
    on_reserved(number);
    for (const FleetModel::Option* each : job.options) {
      if (hold && hold->cluster == each->worker->key.name) set_hold(number, each);
    }
    return;
  }
  job.state = Job::State::Running;
  job.usage = scheduler::usage_of(*status.admission, workload);
  job.started = status.admitted() ? status.conditions.find(condition::kAdmitted)->since : now_;
  for (const FleetModel::Option& each : job.route->options) {
    if (each.worker->key.name == status.dispatch.cluster) job.place = &each;
  }
  if (job.place != nullptr) pools_[job.place->pool].running.insert(number);
  if (status.evicted()) return preempt(number, number);
  if (status.dispatch.phase != DispatchPhase::Lost) draw_end(number);
}

void Scenario::add_arrivals() {
  const std::vector<const Workload*>& past = model_.arrivals;
  for (; assumptions_.has_arrivals && !past.empty() && arrived_ < kMostArrivals; ++arrived_) {
    const Workload& like = *past[arrived_ % past.size()];
    const WallTime at = like.meta.created + FleetModel::kArrivalPeriod *
                                                static_cast<int64_t>(arrived_ / past.size() + 1);
    if (at > now_) {
      wakes_.emplace(at, 0);
      return;
    }
    const Meta meta{.key = {like.meta.key.ns, fmt::format("/{}", arrived_)},
                    .uid = std::to_string(arrived_),
                    .created = at};
    add({.workload = std::make_shared<const Workload>(meta, like.spec)});
  }
}

void Scenario::store(size_t number, const std::function<void(WorkloadStatus&)>& change) {
  auto next = std::make_shared<Workload>(*jobs_[number].workload);
  change(next->status);
  jobs_[number].workload = next;
  scheduler_.update(next->meta.key, jobs_[number].workload);
}

void Scenario::give_up(Job& job, std::string why) {
  if (std::exchange(job.is_awaited, false)) --awaited_;
  job.why_never = std::move(why);
}

void Scenario::schedule() {
  scheduler_.set_time(now_);
  for (bool has_changed = true; has_changed && ++steps_ < kMostSteps;) {
    has_changed = scheduler_.schedule(kMostSteps);
    for (const Key& key : scheduler_.take_changes().workloads) {
      const size_t number = numbers_.at(key);
      Job& job = jobs_[number];
      const scheduler::Decision& decision = scheduler_.decision(key);
      if (decision.preemption) {
        preempt(number, numbers_.at(scheduler::without_growth(decision.preemption->preemptor)));
        has_changed = true;
      } else if (decision.admission && job.state == Job::State::Pending) {
        store(number, [&, admission = *decision.admission](WorkloadStatus& status) {
          status.admission = admission;
          status.conditions.remove(condition::kEvicted);
          status.conditions.remove(condition::kHold);
          status.conditions.set(condition::kQuotaReserved, true, "", "", now_, 0);
        });
        quota_holders_.erase(number);
        on_reserved(number);
        has_changed = true;
      } else if (decision.wait && !decision.wait->is_transient() && job.is_awaited) {
        give_up(job, decision.wait->message);
      }
    }
  }
}

void Scenario::on_reserved(size_t number) {
  Job& job = jobs_[number];
  const Admission& admission = *job.workload->status.admission;
  job.usage = scheduler::usage_of(admission, *job.workload);
  if (job.is_awaited) job.first_admission = admission;
  if (job.route->config == nullptr) return start(number, nullptr);
  offer(number);
  if (!job.options.empty()) return;
  // As dispatch does, it goes on to its next flavor, if it has one.
  const std::optional<FlavorsByPodSet> skipped = remote::flavors_to_skip_next(
      *job.workload, admission, job.workload->status.dispatch.rejection.flavors,
      scheduler_.listers());
  offered_.erase(rank_of(number));
  job.state = skipped ? Job::State::Pending : Job::State::Ended;
  if (!skipped) {
    give_up(job, job.route->has_unreachable_worker() ? "no worker that answers can run it"
                                                     : "no worker can run it");
    scheduler_.update(job.workload->meta.key, std::shared_ptr<const Workload>());
    return;
  }
  store(number, [&](WorkloadStatus& status) {
    status.admission.reset();
    status.dispatch.rejection.flavors = *skipped;
  });
}

void Scenario::start(size_t number, const FleetModel::Option* place) {
  Job& job = jobs_[number];
  job.state = Job::State::Running;
  job.started = now_;
  job.place = place;
  if (std::exchange(job.is_awaited, false)) {
    --awaited_;
    job.first_start = now_;
    job.first_place = place;
  }
  store(number, [&](WorkloadStatus& status) {
    status.conditions.set(condition::kAdmitted, true, "", "", now_, 0);
  });
  draw_end(number);
  if (place == nullptr) return;
  Pool& pool = pools_[place->pool];
  scheduler::add(pool.free, job.usage, -1);
  pool.running.insert(number);
  pool.window.reset();
}

void Scenario::draw_end(size_t number) {
  Job& job = jobs_[number];
  const double chance = static_cast<double>(random_() >> 11) / static_cast<double>(1ULL << 53);
  // The jobs of one sweep tend to run equally long, so the draws lean the same way.
  const double lean = std::abs(assumptions_.bias);
  const double quantile = chance * (1 - lean) + (assumptions_.bias > 0 ? lean : 0);
  job.declared_end = job.workload->declared_end(now_);
  const std::optional<Duration> time =
      job.route->run_times->draw(job.workload->time_allowed(), now_ - job.started, quantile);
  if (time) job.ends = ends_.emplace(std::max(job.started + *time, now_), number).first->first;
}

void Scenario::stop(size_t number) {
  Job& job = jobs_[number];
  if (job.ends) ends_.erase({*std::exchange(job.ends, std::nullopt), number});
  offered_.erase(rank_of(number));
  set_hold(number, nullptr);
  job.state = Job::State::Ended;
  if (job.place == nullptr) return;
  Pool& pool = pools_[std::exchange(job.place, nullptr)->pool];
  scheduler::add(pool.free, job.usage);
  pool.running.erase(number);
  pool.window.reset();
  pool.has_changed = true;
}

void Scenario::preempt(size_t victim, size_t preemptor) {
  Job& job = jobs_[victim];
  if (jobs_[preemptor].is_awaited) jobs_[preemptor].victims.push_back(job.workload);
  const bool has_run = job.state == Job::State::Running;
  stop(victim);
  job.state = Job::State::Pending;
  if (has_run) job.waiting_since = now_;
  // By this version the scheduler remembers who preempted it, which ends rings of preemptions.
  store(victim, [&](WorkloadStatus& status) {
    status.conditions.set(condition::kEvicted, true, "Preempted", "", now_, 0);
  });
  store(victim, [](WorkloadStatus& status) { status = {}; });
}

std::optional<WallTime> Scenario::next_event() const {
  std::optional<WallTime> next = scheduler_.next_retry();
  for (const auto* events : {&ends_, &wakes_}) {
    if (!events->empty()) next = std::min(events->begin()->first, next.value_or(WallTime::max()));
  }
  return next;
}

void Scenario::run() {
  while (awaited_ > 0) {
    while (!ends_.empty() && ends_.begin()->first <= now_) {
      const size_t number = ends_.begin()->second;
      stop(number);
      scheduler_.update(jobs_[number].workload->meta.key, std::shared_ptr<const Workload>());
      scheduler_.recheck_workers();
    }
    while (!wakes_.empty() && wakes_.begin()->first <= now_)
      newly_offered_.insert(wakes_.extract(wakes_.begin()).value().second);
    add_arrivals();
    schedule();
    place_offered();
    if (now_ >= next_review_) review_holds();
    // Those that a worker has preempted are queued again.
    schedule();
    const std::optional<WallTime> next = newly_offered_.empty() ? next_event() : now_;
    now_ = std::max(now_, next.value_or(now_));
    was_cut_short_ = steps_ >= kMostSteps || now_ > model_.snapshot.now + kHorizon;
    if (was_cut_short_ || !next) return;
  }
}

}  // namespace kferry::fleet
