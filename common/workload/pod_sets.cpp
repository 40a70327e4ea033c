#include "common/workload/pod_sets.h"

#include <algorithm>

#include "common/api/difference.h"
#include "common/api/names.h"
#include "common/jobs/form.h"
#include "common/workload/steps.h"

namespace kferry::workload {
namespace {

// A resumed Job's parallelism may be above the number of Pods that it has left to run.
bool runs_no_more_than(const jobs::Job& job, const PodSet& pod_set, int64_t admitted) {
  const auto left = job.pods_left.find(pod_set.name);
  return pod_set.count == admitted ||
         (left != job.pods_left.end() && left->second <= admitted && admitted < pod_set.count);
}

bool has_its_count(const Workload& workload, const jobs::Job& job, size_t index) {
  const PodSet& has = job.pod_sets[index];
  const PodSet& asked = workload.spec.pod_sets[index];
  const WorkloadStatus& status = workload.status;
  if (has.count == asked.count) return true;
  if (workload.is_elastic() && (status.admitted() || workload.is_kferrys_copy()) &&
      has.name == asked.name)
    return true;
  if (!status.admission || index >= status.admission->pod_sets.size()) return false;
  if (asked.min_count) return runs_no_more_than(job, has, status.admission->pod_sets[index].count);
  // It goes on with a lower parallelism. A copy may then have more than it has Pods left to run.
  if (!job.pods_in_use || has.count == 0 || !status.admitted()) return false;
  return has.count < asked.count || (workload.is_copy() && *job.pods_in_use <= asked.count);
}

std::string differing_container_field(const Workload& workload, const jobs::Job& job,
                                      size_t index) {
  const Json has = job.adapter->pod_sets(job).item(index).at("template.spec");
  const Json asked = workload.spec.document()["podSets"].item(index).at("template.spec");
  for (const char* part : {"containers", "initContainers", "resources"}) {
    if (auto field = first_difference(has[part], asked[part], part)) return *field;
  }
  return "containers";
}

// In what the Workload no longer describes what the job would run.
std::optional<std::string> mismatch_of(const Workload& workload, const jobs::Job& job) {
  const WorkloadStatus& status = workload.status;
  if (job.pod_sets.size() != workload.spec.pod_sets.size()) return "the number of pod sets";
  if (max_execution_seconds(job) != workload.spec.max_execution_seconds)
    return "maximumExecutionTimeSeconds";
  // A new image for a Pod that is running is no reason to kill it.
  const bool runs_elsewhere = !status.cluster_name.empty() && !job.adapter->traits.is_suspendable();
  const bool running =
      status.admitted() && (job.form_adapter().may_have_started(job) || runs_elsewhere);
  const bool placement_is_its_own = !status.admitted() && !job.pod_sets_injected && !job.prebuilt;
  for (size_t i = 0; i < job.pod_sets.size(); ++i) {
    const PodSet& has = job.pod_sets[i];
    const PodSet& asked = workload.spec.pod_sets[i];
    const auto in = [&](std::string_view field) {
      return fmt::format("{} of pod set {}", field, asked.name);
    };
    if (!has_its_count(workload, job, i)) return in("count");
    if (has.min_count != asked.min_count) return in("minCount");
    // A copy's containers are left to ask_for_recharge().
    if (has.containers_digest != asked.containers_digest && !running && !workload.is_kferrys_copy())
      return in(differing_container_field(workload, job, i));
    if (has.placement_digest != asked.placement_digest && placement_is_its_own)
      return in("the placement");
  }
  return {};
}

}  // namespace

std::optional<int64_t> max_execution_seconds(const jobs::Job& job) {
  return parse_integer(job.meta.label(label::kMaxExecTime));
}

bool is_editable(const Workload& workload, const jobs::Job& job) {
  return !workload.status.admission && !job.prebuilt;
}

bool sync_pod_sets(Draft& draft, const jobs::Job& job) {
  const std::optional<std::string> mismatch = mismatch_of(draft.seen, job);
  if (!mismatch) return true;
  if (job.prebuilt) {
    finish(draft, "OutOfSync", "The job differs from its prebuilt workload in " + *mismatch);
    return true;
  }
  if (!is_editable(draft.seen, job)) return false;
  // Until the job is stopped and restored, its template is not its owner's.
  if (job.started || job.pod_sets_injected) return true;
  draft.patch.edit_at("spec.podSets") = job.adapter->pod_sets(job);
  const auto limit = max_execution_seconds(job);
  draft.patch.edit_at("spec.maximumExecutionTimeSeconds") = limit ? Json(*limit) : Json();
  return true;
}

void ask_for_recharge(Draft& draft, const jobs::Job& job, const scheduler::Listers& listers) {
  const Workload& workload = draft.seen;
  if (!workload.is_kferrys_copy() || !draft.status.reserved() || draft.status.evicted() ||
      job.started || job.pod_sets_injected || !job.unsupported.empty() ||
      !jobs::is_of_attempt(job, workload))
    return;
  if (std::ranges::equal(job.pod_sets, workload.spec.pod_sets, {}, &PodSet::containers_digest,
                         &PodSet::containers_digest))
    return;
  const auto requests_of = [&](const Json& pod_set) {
    const Json& pod = pod_set.at("template.spec");
    return std::pair(scheduler::pod_requests(pod, workload.meta.key.ns, listers),
                     pod["resourceClaims"]);
  };
  const Json offered = workload.spec.document()["podSets"];
  Json wanted = offered;
  const Json actual = job.adapter->pod_sets(job);
  for (Json& asked : wanted.edit_items()) {
    for (const Json& has : actual.items()) {
      if (has["name"] == asked["name"] && requests_of(has) != requests_of(asked))
        asked.edit_at("template.spec") = has.at("template.spec");
    }
  }
  if (wanted == offered) return;
  draft.patch.edit_at("spec.podSets") = std::move(wanted);
  draft.patch.edit_at("metadata.annotations").edit(annotation::kRecharge) = "true";
}

void apply_recharge(Draft& draft, const scheduler::Decision& decision) {
  if (decision.admission) {
    draft.status.admission = decision.admission;
  } else if (decision.is_recharged) {
    draft.patch.edit_at("metadata.annotations").edit(annotation::kRecharge) = nullptr;
  } else if (decision.wait) {
    finish(draft, "FailedToStart",
           "This cluster's admission has changed the job's requests: " + decision.wait->message);
  }
}

}  // namespace kferry::workload
