// The workers' part of a scenario.
#include "common/api/hold.h"
#include "common/api/names.h"
#include "manager/fleet/holds.h"
#include "manager/fleet/placement.h"
#include "manager/fleet/scenario.h"

namespace kferry::fleet {
namespace {

constexpr Duration kReviewInterval = 1min;

std::optional<Rejection> why_not(const FleetModel::Option& option, const Scenario::Job& job,
                                 const Usage& usage) {
  using enum RejectionReason;
  if (option.is_cordoned) return {{Cordoned, "it is cordoned"}};
  if (std::string why = why_not_allowed(job.meta, *option.worker, job.route->policy); !why.empty())
    return {{NotAllowed, std::move(why)}};
  for (const auto& [key, amount] : shortfall_of(usage, option.capacity)) {
    return {{ExceedsMaxQuota,
             fmt::format("its quota for {} in flavor {} is {}", key.resource(), key.flavor(),
                         amount_in(option.capacity, key).format(key.resource()))}};
  }
  return {};
}

// Its size and its wait, if it has waited long enough for a hold.
std::optional<double> need_of(const Scenario::Job& job, const Usage& usage, WallTime now) {
  const DispatchPolicy* policy = job.route->policy;
  const Duration waited = now - job.waiting_since;
  if (policy == nullptr || policy->reserve_after == Duration{} || waited < policy->reserve_after)
    return {};
  const double fits = times_it_fits(usage, job.route->largest);
  return fits < 1 ? std::nullopt : std::optional(static_cast<double>(waited.count()) / fits);
}

}  // namespace

Scenario::Rank Scenario::rank_of(size_t number) const {
  const Workload& workload = *jobs_[number].workload;
  return {-workload.spec.priority, workload.meta.created, number};
}

void Scenario::offer(size_t number) {
  Job& job = jobs_[number];
  job.state = Job::State::Offered;
  job.options.clear();
  job.declared_end.reset();
  std::erase_if(job.rejections, [](const Verdict& each) {
    return each.reason == RejectionReason::ExceedsMaxQuota;
  });
  for (const FleetModel::Option& option : job.route->options) {
    const std::string& name = option.worker->key.name;
    if (std::ranges::count(job.rejections, name, &Verdict::cluster) > 0) continue;
    if (const std::optional<Rejection> why = why_not(option, job, job.usage)) {
      job.rejections.push_back({name, Answer::Rejected, why->reason, why->message});
    } else {
      job.options.push_back(&option);
    }
  }
  offered_.insert(rank_of(number));
  newly_offered_.insert(number);
}

void Scenario::place_offered() {
  const std::set<size_t> fresh = std::exchange(newly_offered_, {});
  if (fresh.empty() && std::ranges::none_of(pools_, &Pool::has_changed)) return;
  for (auto it = offered_.begin(); it != offered_.end();) {
    const size_t number = std::get<2>(*it);
    const bool had_hold = jobs_[number].holds != nullptr;
    if (!try_to_place(number, fresh.contains(number))) {
      ++it;
      continue;
    }
    it = offered_.erase(it);
    if (had_hold) it = offered_.begin();
  }
  for (Pool& pool : pools_) pool.has_changed = false;
}

scheduler::BackfillWindow Scenario::window_for(const Job& job, const Pool& pool) const {
  std::vector<scheduler::Release> releases;
  for (const size_t each : pool.running) {
    if (jobs_[each].declared_end)
      releases.push_back({*jobs_[each].declared_end, &jobs_[each].usage});
  }
  return scheduler::BackfillWindow::of(job.usage, pool.free, std::move(releases), now_);
}

bool Scenario::has_room(const Job& job, size_t number) {
  Pool& pool = pools_[number];
  if (!scheduler::covers(pool.free, job.usage)) return false;
  if (!pool.holder || job.holds != nullptr ||
      job.workload->spec.priority > jobs_[*pool.holder].workload->spec.priority)
    return true;
  if (!pool.window) pool.window = window_for(jobs_[*pool.holder], pool);
  return pool.window->admits(job.usage, job.workload->declared_end(now_));
}

bool Scenario::try_to_place(size_t number, bool is_new) {
  Job& job = jobs_[number];
  const auto is_worth_a_look = [&](const FleetModel::Option* each) {
    return is_new || (pools_[each->pool].has_changed && has_room(job, each->pool));
  };
  if (std::ranges::none_of(job.options, is_worth_a_look)) return false;
  const DispatchPolicy* policy = job.route->policy;
  OpenTiers tiers;
  if (policy != nullptr && policy->tiers.size() > 1) {
    std::set<size_t> usable;
    for (const FleetModel::Option* each : job.options) usable.insert(each->tier);
    tiers = OpenTiers::of(policy->tiers, usable, now_ - job.waiting_since);
    if (tiers.next_opens_after) wakes_.emplace(job.waiting_since + *tiers.next_opens_after, number);
  }
  const bool packs =
      job.route->dispatcher == Dispatcher::BestFit && policy != nullptr && !policy->tiers.empty();
  const FleetModel::Option* best = nullptr;
  Preference its;
  for (const FleetModel::Option* each : job.options) {
    if (!tiers.has(each->tier) || !has_room(job, each->pool)) continue;
    const Pool& pool = pools_[each->pool];
    const Preference preference{job.workload->status.dispatch.ran_on != each->worker->key.name,
                                each->tier, pool.holder && pool.holder != number,
                                packs ? times_it_fits(job.usage, pool.free) : 0};
    if (best != nullptr && its <= preference) continue;
    best = each;
    its = preference;
  }
  for (const FleetModel::Option* each : job.options) {
    if (best == nullptr && tiers.has(each->tier) && preempt_on_worker(number, *each)) best = each;
  }
  if (best == nullptr) {
    if (policy != nullptr && job.waiting_since + policy->reserve_after > now_)
      wakes_.emplace(job.waiting_since + policy->reserve_after, number);
    return false;
  }
  set_hold(number, nullptr);
  start(number, best);
  return true;
}

bool Scenario::preempt_on_worker(size_t number, const FleetModel::Option& option) {
  if (!model_.pools[option.pool].preempts) return false;
  const Job& job = jobs_[number];
  Usage free = pools_[option.pool].free;
  std::vector<size_t> victims;
  for (const size_t each : pools_[option.pool].running) {
    const Job& other = jobs_[each];
    if (other.workload->spec.priority < job.workload->spec.priority &&
        other.started + other.route->queue->spec.min_run_time <= now_)
      scheduler::add(free, jobs_[victims.emplace_back(each)].usage);
  }
  if (victims.empty() || !scheduler::covers(free, job.usage)) return false;
  // Those that would go last are spared first.
  std::ranges::sort(victims, {}, [&](size_t each) {
    return std::tuple(-jobs_[each].workload->spec.priority, jobs_[each].started, each);
  });
  for (const size_t each : victims) {
    scheduler::add(free, jobs_[each].usage, -1);
    if (scheduler::covers(free, job.usage)) continue;
    scheduler::add(free, jobs_[each].usage);
    preempt(each, number);
  }
  return true;
}

void Scenario::set_hold(size_t number, const FleetModel::Option* option) {
  const FleetModel::Option* before = std::exchange(jobs_[number].holds, option);
  if (before == option) return;
  if (before != nullptr && pools_[before->pool].holder == number) {
    pools_[before->pool].holder.reset();
    pools_[before->pool].has_changed = true;
    next_review_ = now_;
  }
  if (option == nullptr) return;
  pools_[option->pool].holder = number;
  pools_[option->pool].window.reset();
}

void Scenario::review_holds() {
  next_review_ = now_ + kReviewInterval;
  review_quota_holds();
  std::map<std::string, std::vector<Applicant>> by_config;
  for (const Rank& rank : offered_) {
    const Job& job = jobs_[std::get<2>(rank)];
    const std::optional<double> need = need_of(job, job.usage, now_);
    if (!need) continue;
    Applicant applicant{job.workload->meta.key, job.workload->spec.priority,
                        scheduler_.fair_standing(*job.workload), *need};
    if (job.holds != nullptr) applicant.holds = {job.holds->worker->key.name};
    applicant.options = [this, &job] {
      std::vector<HoldOption> options;
      for (const FleetModel::Option* each : job.options) {
        const Pool& pool = pools_[each->pool];
        const bool is_open = job.route->policy->tiers.empty() ||
                             job.route->policy->tiers[each->tier].after <= now_ - job.waiting_since;
        if (is_open)
          options.push_back({each->worker->key.name, window_for(job, pool).free_by,
                             times_it_fits(job.usage, pool.free)});
      }
      return options;
    };
    by_config[job.route->config->meta.key.name].push_back(std::move(applicant));
  }
  std::map<size_t, const FleetModel::Option*> granted;
  for (const Pool& pool : pools_) {
    if (pool.holder) granted[*pool.holder] = nullptr;
  }
  for (auto& [name, applicants] : by_config) {
    const size_t most = most_holds(model_.snapshot.configs.at({.name = name}).clusters.size());
    for (const auto& [key, option] : assign_holds(std::move(applicants), most)) {
      for (const FleetModel::Option* each : jobs_[numbers_.at(key)].options) {
        if (each->worker->key.name == option.cluster) granted[numbers_.at(key)] = each;
      }
    }
  }
  for (const auto& [number, option] : granted) set_hold(number, option);
}

void Scenario::review_quota_holds() {
  std::map<std::string, std::vector<Applicant>> by_root;
  for (const scheduler::WaitingHead& head : scheduler_.waiting_heads()) {
    const Workload& workload = *head.workload;
    const std::optional<double> need =
        need_of(jobs_[numbers_.at(workload.meta.key)], head.need, now_);
    if (!need) continue;
    by_root[head.root].push_back({workload.meta.key, workload.spec.priority,
                                  scheduler_.fair_standing(workload), *need, std::nullopt,
                                  [] { return std::vector<HoldOption>(1); }});
  }
  std::set<size_t> ended = std::exchange(quota_holders_, {});
  for (auto& [root, applicants] : by_root) {
    const size_t number = numbers_.at(assign_holds(std::move(applicants), 1).begin()->first);
    quota_holders_.insert(number);
    if (ended.erase(number) > 0) continue;
    store(number, [&](WorkloadStatus& status) {
      Hold{"", now_, now_ + jobs_[number].route->policy->max_hold}.store(status.conditions, now_);
    });
  }
  for (const size_t number : ended)
    store(number, [](WorkloadStatus& status) { status.conditions.remove(condition::kHold); });
}

std::optional<std::vector<scheduler::WorkerShortfall>> Scenario::shortfalls(
    const Workload& workload, const Admission& admission) {
  const Job& job = jobs_[numbers_.at(workload.meta.key)];
  if (job.route->config == nullptr) return {};
  const Usage need = scheduler::usage_of(admission, workload);
  std::vector<const FleetModel::Option*> able;
  std::set<size_t> usable;
  for (const FleetModel::Option& option : job.route->options) {
    if (!why_not(option, job, need) &&
        std::ranges::count(job.rejections, option.worker->key.name, &Verdict::cluster) == 0)
      usable.insert(able.emplace_back(&option)->tier);
  }
  // It is then given the quota, and found to have no worker.
  if (able.empty()) return {};
  OpenTiers tiers;
  if (job.route->policy != nullptr)
    tiers = OpenTiers::of(job.route->policy->tiers, usable, now_ - job.waiting_since);
  std::vector<scheduler::WorkerShortfall> all;
  for (const FleetModel::Option* it : able) {
    const FleetModel::Option& option = *it;
    const std::string& name = option.worker->key.name;
    const std::optional<size_t>& holder = pools_[option.pool].holder;
    if (!tiers.has(option.tier) ||
        (holder && jobs_[*holder].workload->spec.priority >= workload.spec.priority))
      continue;
    all.push_back({name, shortfall_of(need, pools_[option.pool].free)});
    if (all.back().lacking.empty()) return {};
    for (const size_t each : pools_[option.pool].running)
      all.back().running.insert(jobs_[each].workload->meta.key);
  }
  return all;
}

}  // namespace kferry::fleet
