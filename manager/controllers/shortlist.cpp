#include "manager/controllers/shortlist.h"

#include <algorithm>

#include "common/api/names.h"
#include "manager/dispatch/nomination.h"

namespace kferry::manager {

struct Shortlist::Subject {
  void add(const std::string& name) {
    if (const auto found = config.positions.find(name); found != config.positions.end())
      positions.insert(found->second);
  }

  const workload::Draft& draft;
  const jobs::Job* job;
  const EffectivePolicy& policy;
  const MultiKueueConfig& config = *policy.config;
  const Workload& workload = draft.seen;
  std::set<size_t> positions;
};

Shortlist::Names Shortlist::of(const workload::Draft& draft, const jobs::Job* job,
                               const EffectivePolicy& policy, bool is_to_be_offered) const {
  const std::vector<std::string>& all = policy.config->clusters;
  const bool is_large = all.size() > hub_.config.few_workers;
  Names names{.is_sample = is_large && policy.policy != nullptr && policy.policy->worker_selector};
  Subject subject{draft, job, policy};
  bool will_do = is_large && draft.status.admitted() && !is_to_be_offered;
  if (is_large) add_involved(subject);
  if (is_large && is_to_be_offered && policy.dispatcher == Dispatcher::BestFit) {
    const bool may_ask_more =
        !names.is_sample || draft.status.nominated_clusters.size() < kMostNominees;
    const std::optional<Duration> patience =
        policy.policy != nullptr ? policy.policy->fallback_after : std::nullopt;
    // A job that falls back stores what every worker's answer depended on.
    const bool may_fall_back = patience && draft.status.reserved_since() + *patience <= draft.now;
    will_do = is_admitted_by_nominee(subject) || !may_ask_more ||
              (add_best_with_room(subject) && !may_fall_back);
    if (!will_do && names.is_sample) add_sample(subject);
  }
  if (will_do || names.is_sample) {
    for (const size_t each : subject.positions) names.in_order.push_back(&all[each]);
  } else {
    for (const std::string& each : all) names.in_order.push_back(&each);
  }
  return names;
}

void Shortlist::add_involved(Subject& subject) const {
  const WorkloadStatus& status = subject.draft.status;
  for (const std::string* each : workers_.involved_in(subject.workload.meta.key, subject.job))
    subject.add(*each);
  for (const std::string& each : status.nominated_clusters) subject.add(each);
  // Those whose answers it was rejected by.
  if (!status.admission) {
    for (const Verdict& each : status.dispatch.verdicts) subject.add(each.cluster);
  }
  // A job waits for the first contact with all, and one such worker is enough to show that.
  if (subject.draft.now < hub_.term_began + dispatch::kFirstContactTimeout) {
    const std::set<std::string>& unreached = hub_.clusters.unreached();
    const auto untried = std::ranges::find_if(unreached, [&](const std::string& name) {
      return subject.config.has(name) && hub_.clusters.is_untried(name);
    });
    if (untried != unreached.end()) subject.add(*untried);
  }
  subject.add(status.dispatch.ran_on);
  subject.add(std::string(move_target_of(subject.job)));
  subject.add(dispatch::place_of(hub_.first_group_of(subject.job).value_or(nullptr)));
}

bool Shortlist::is_admitted_by_nominee(const Subject& subject) const {
  const Workload& workload = subject.workload;
  const int64_t attempt = std::max<int64_t>(workload.status.dispatch.attempt, 1);
  return std::ranges::any_of(subject.draft.status.nominated_clusters, [&](const std::string& name) {
    const RemoteReconciler* worker = workers_.connected(name);
    if (worker == nullptr || !subject.config.has(name) || !could_take(subject, name)) return false;
    const remote::WorkerView view = worker->view(workload.meta.key);
    const Workload* copy = view.workload_of(workload, attempt);
    return copy != nullptr && view.refusal(workload) == nullptr && !view.list_error &&
           copy->status.conditions.is_true(condition::kAgent) &&
           dispatch::verdict_in(copy->status).answer == Answer::Admitted;
  });
}

bool Shortlist::could_take(const Subject& subject, const std::string& worker) const {
  const RemoteReconciler* reconciler = workers_.connected(worker);
  return reconciler != nullptr && !hub_.why_excluded(worker, subject.job, subject.policy.policy) &&
         !reconciler->open_namespaces().is_closed(subject.workload.meta.key.ns);
}

bool Shortlist::add_best_with_room(Subject& subject) const {
  const Workload& workload = subject.workload;
  const Admission& admission = *subject.draft.status.admission;
  const RoomIndex::SizePtr size = room_.size_of(workload, admission, subject.config);
  if (!size) return false;
  for (const RoomIndex::Rank& rank : room_.ranking(*size)) {
    const std::string& name = subject.config.clusters[rank.position];
    if (std::ranges::count(subject.draft.status.nominated_clusters, name) > 0 ||
        !could_take(subject, name) || is_reserved_against(name, workload))
      continue;
    RemoteReconciler& worker = *workers_.connected(name);
    const remote::WorkerView view = worker.view(workload.meta.key);
    if (!view.connected || view.list_error || !view.same_as.empty() ||
        view.refusal(workload) != nullptr ||
        worker.rejections().find(workload, admission) != nullptr)
      continue;
    subject.positions.insert(rank.position);
    return rank.tier == 0;
  }
  return false;
}

// Each job, and each of its attempts, begins elsewhere in the fleet. Earlier tiers go first, and
// workers that cannot take it only make up the number, so that its owner is told why not.
void Shortlist::add_sample(Subject& subject) const {
  const Workload& workload = subject.workload;
  const WorkloadStatus& status = subject.draft.status;
  const std::vector<std::string>& all = subject.config.clusters;
  const DispatchPolicy& policy = *subject.policy.policy;
  const int64_t attempt =
      workload.status.dispatch.attempt + (workload.status.nominated_clusters.empty() ? 1 : 0);
  const size_t first = (std::hash<std::string>{}(workload.meta.uid) % all.size()) +
                       (static_cast<size_t>(attempt) * kSampleSize);
  const RoomIndex::SizePtr size = room_.size_of(workload, *status.admission, subject.config);
  // By tier, and then those that are away, and then the rest.
  const size_t away = std::max<size_t>(policy.tiers.size(), 1);
  std::vector<std::vector<size_t>> found(away + 2);
  for (size_t i = 0; i < all.size() && found.front().size() < kSampleSize; ++i) {
    const size_t position = (first + i) % all.size();
    const std::string& name = all[position];
    RemoteReconciler* worker = workers_.connected(name);
    const MultiKueueCluster* cluster = hub_.clusters.cluster(name);
    size_t group = away + 1;
    if (worker == nullptr || cluster == nullptr) {
      if (!hub_.why_excluded(name, subject.job, &policy)) group = away;
    } else if (size && could_take(subject, name) &&
               worker->quota_estimate().could_ever_hold(workload, size->admission, size->flavors)) {
      group = policy.tier_of(cluster->meta).value_or(0);
    }
    if (found[group].size() < kSampleSize) found[group].push_back(position);
  }
  size_t left = kSampleSize;
  for (const std::vector<size_t>& group : found) {
    for (size_t i = 0; i < group.size() && left > 0; ++i, --left)
      subject.positions.insert(group[i]);
  }
}

}  // namespace kferry::manager
