#include "e2e/simulation/deletion_check.h"

#include <algorithm>

#include "common/api/names.h"
#include "e2e/simulation/objects.h"

namespace kferry::simulation {
namespace {

bool is_gone_or_going(const Json& object) { return object.is_null() || is_deleting(object); }

bool is_let_run(const Json& job) {
  return !is_gone_or_going(job) && !has_ended(job) && !job.at("spec.suspend").flag() &&
         job.at("spec.schedulingGates").empty();
}

// A StatefulSet is not suspended. With neither a Workload nor an ungated Pod, it does not run.
bool is_set_without_quota(const FakeCluster& worker, const Json& job) {
  const auto is_of_it = [&](const auto& each) {
    return work_of(each.second->json) == work_of(job) && is_let_run(each.second->json);
  };
  return job["kind"].str() == kinds::kStatefulSet.name &&
         std::ranges::none_of(worker.server.objects(kinds::kWorkload.plural), is_of_it) &&
         std::ranges::none_of(worker.server.objects(kinds::kPod.plural), is_of_it);
}

bool ends_workload(const FakeServer::Change& change) {
  return !is_gone_or_going(change.before) &&
         (is_gone_or_going(change.after) ||
          change.after.at("spec.active") != change.before.at("spec.active"));
}

}  // namespace

void DeletionCheck::check(const FakeCluster& site, const FakeServer::Change& change,
                          const Write* write) {
  if (site.is_hub()) {
    observe_hub(change);
    return;
  }
  if (write == nullptr || !write->sender.home.is_hub()) return;
  if (change.collection != kinds::kWorkload.plural) {
    if (!is_let_run(change.after) && !is_set_without_quota(site, change.before))
      check_stop(site, change.before, *write);
  } else if (ends_workload(change)) {
    for (const Json& owner : owners_of(change.before))
      check_stop(site, referent_of(owner, site.server), *write);
  }
}

void DeletionCheck::check_stop(const FakeCluster& worker, const Json& job, const Write& write) {
  if (!is_let_run(job) || is_allowed(worker, job)) return;
  timeline_.violate("record", fmt::format("{} stops {} on {}, which the hub never meant",
                                          write.sender.name, key_of(job).name, worker.name));
}

void DeletionCheck::observe_hub(const FakeServer::Change& change) {
  const Json& object = change.after.is_null() ? change.before : change.after;
  if (change.collection == kinds::kWorkload.plural) {
    if (forgotten_.contains(work_of(object))) return;
    const bool is_over = is_gone_or_going(change.after) ||
                         has_condition(object, condition::kEvicted) ||
                         has_condition(object, condition::kFinished);
    int64_t& revoked = revoked_[uid_of(object)];
    revoked = std::max(revoked, recorded_attempt(object) - (is_over ? 0 : 1));
    work_by_uid_[uid_of(object)] = work_of(object);
  } else if (!label_of(object, label::kDeletionRecord).empty()) {
    const Json record = Json::parse_own(object.at("data.record").str());
    if (!forgotten_.contains(work_by_uid_[record["uid"].str()]))
      recorded_.emplace(record["uid"].str(), std::to_string(record["attempt"].integer()));
  } else if (!label_of(object, label::kQueueName).empty() && !is_replica(object) &&
             !forgotten_.contains(work_of(object)) &&
             (is_gone_or_going(change.after) || has_ended(object))) {
    withdrawn_.insert(unit_of(object));
  }
}

bool DeletionCheck::is_allowed(const FakeCluster& worker, const Json& copy) const {
  if (withdrawn_.contains(unit_of(copy))) return true;
  const Json& annotations = copy.at("metadata.annotations");
  const bool was_given_up = recorded_.contains(
      {annotations[annotation::kHubUid].str(), annotations[annotation::kAttempt].str()});
  if (forgotten_.contains(work_of(copy)) && (was_given_up || confirmed_.contains(worker.name)))
    return true;
  const auto revoked = revoked_.find(annotations[annotation::kHubUid].str());
  return revoked != revoked_.end() &&
         parse_integer(annotations[annotation::kAttempt].str()) <= revoked->second;
}

}  // namespace kferry::simulation
