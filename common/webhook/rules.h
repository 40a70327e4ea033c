// The webhook's rules, one file for each subject.
#pragma once

#include <functional>

#include "common/api/queues.h"
#include "common/base/json.h"
#include "common/jobs/job.h"
#include "common/scheduler/listers.h"
#include "common/scheduler/usage.h"
#include "common/webhook/review.h"

namespace kferry::webhook {

// In annotation_rules.cpp. `before` is null for a new object.
Result<void> check_annotations(const Json& object, const Json& before);
// Only those for admission-gated-by, which a Workload may have too.
Result<void> check_admission_gates(const Json& object, const Json& before);

// For an edit that asks a job to move.
Result<void> check_move_request(const jobs::Job& before, const jobs::Job& after,
                                std::optional<jobs::Destination> destination);
// Refuses annotations of a new job that would be passed over.
Result<void> check_ineffective(const jobs::Job& job);
// Whoever queues a job is its submitter, for good and whatever they write.
void record_submitter(Json& object, const Review& review);

// In cohort_moves.cpp. For an update of either kind, or the deletion of a Cohort. `reserved` is by
// ClusterQueue.
Result<void> check_move(const Review& review, const scheduler::Listers& listers,
                        const std::map<std::string, scheduler::Usage>& reserved);

// In dispatched_jobs.cpp. `job` is the one that the request is about, as it is stored, and
// `workload` is its Workload or null.
Result<void> check_dispatched(const Review& review, const jobs::Job& job, const Workload* workload);

// In suspension.cpp. These two edit `object`, for a job that is suspendable and queued.
void note_created_suspended(Json& object, const jobs::Adapter& adapter);
void review_suspension(Json& object, const jobs::Job& before, const Workload* workload);

// In running_jobs.cpp. For an update, of which `object` is `after`. The Workload may be null.
Result<void> keep_to_admission(Json& object, const jobs::Job& before, const jobs::Job& after,
                               const Workload* workload, const scheduler::Listers& listers);

// In resizing.cpp. `workload` is the one that the Pod's annotation names, or null.
Result<void> check_resize(const Review& review, const Workload* workload);
// An edit of the annotation by which the Pod of a job is known to run on quota.
bool leaves_its_workload(const Review& review);
Result<void> check_leaving(const Workload* workload);

// The size that a StatefulSet's Workload holds quota for, unless it is giving that up anyway.
std::optional<int64_t> reserved_replicas(const Workload* workload);
// `workload` is null for a StatefulSet that is not queued.
Result<void> check_scale(const Review& review, const Workload* workload);
// Takes back a scale that did not pass the webhook, since a new Workload would cost the StatefulSet
// all its Pods. `set` may be null.
Plan undo_scaling(const Workload& workload, const jobs::Job* set);

// In elastic_jobs.cpp.
Result<void> check_elastic(const jobs::Job& job, const Config& config);
// Whether its job's size may be changed while it runs. The Workload may be null.
bool is_resizable(const Workload* workload);

// In claim_templates.cpp. A template cannot be edited, but it can be made anew. `workloads` are
// those of its namespace.
Result<void> check_claim_template(const Review& review, std::span<const Workload* const> workloads,
                                  const scheduler::Listers& listers);

// In volume_claims.cpp.
using FindClaim = std::function<const VolumeClaim*(const Key&)>;

bool is_job_set_with_claims(const Review& review);

// For a JobSet that is a copy, or that a TrainJob's copy owns.
Json with_lasting_claims(const Review& review, const FindClaim& find_claim);

// In workload_edits.cpp. For a request about a Workload or its status.
Result<void> check_workload_edit(const Review& review);

}  // namespace kferry::webhook
