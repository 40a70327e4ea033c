// The adapter for batch/v1 Jobs, which are held by `spec.suspend`.
#include <algorithm>
#include <array>

#include "common/api/names.h"
#include "common/jobs/job.h"
#include "common/jobs/pod_template.h"
#include "common/jobs/progress.h"

namespace kferry::jobs {
namespace {

// The API server puts these on the template, with this Job's own name and UID.
constexpr std::array<std::string_view, 4> kGeneratedLabels{"controller-uid", "job-name",
                                                           "batch.kubernetes.io/controller-uid",
                                                           "batch.kubernetes.io/job-name"};

Json portable_template(const Json& spec) {
  Json pod = spec["template"];
  Json& metadata = pod.edit("metadata");
  Json labels = metadata["labels"];
  if (!spec["manualSelector"].flag()) {
    for (const std::string_view name : kGeneratedLabels) labels.erase(name);
  }
  metadata = Json::object()
                 .set_nonempty("labels", std::move(labels))
                 .set_nonempty("annotations", metadata["annotations"]);
  return pod;
}

bool is_indexed(const Json& spec) { return spec["completionMode"].str() == "Indexed"; }

int64_t pod_count(const Json& spec) {
  const int64_t parallelism = spec["parallelism"].integer(1);
  return std::min(parallelism, spec["completions"].integer(parallelism));
}

std::optional<Outcome> outcome_of(const Json& status) {
  for (const std::string_view type : {"Complete", "Failed"}) {
    if (condition_is_true(status["conditions"], type)) {
      return Outcome{type == "Complete",
                     find_condition(status["conditions"], type)["message"].str()};
    }
  }
  return {};
}

// Pods that the Job will never start again are neither waited for nor charged.
void read_pods_needed(const Json& spec, const Json& status, Job& job) {
  const PodSet& pod_set = job.pod_sets.front();
  const int64_t ready = status["ready"].integer();
  const int64_t uncounted = std::ssize(status.at("uncountedTerminatedPods.succeeded").items());
  const JobProgress progress = JobProgress::in_status(status).within(spec);
  const int64_t settled = progress.succeeded + progress.failed_indexes.size();
  job.pods_ready = ready + settled + uncounted >= pod_set.count;
  if (!pod_set.min_count) {
    const int64_t to_run = spec["completions"].integer(INT32_MAX) - settled;
    job.pods_in_use = std::max({std::min(pod_set.count, to_run), int64_t{1},
                                status["active"].integer() + status["terminating"].integer()});
  }
  if (settled == 0) return;
  int64_t left = spec["completions"].integer() - settled;
  // A work queue replaces no Pod once one has succeeded.
  if (spec["completions"].is_null()) {
    left = status["active"].integer();
    job.pods_ready = ready >= left;
  }
  // With none left it is about to finish, which frees the last one's quota at no further write.
  job.pods_left[pod_set.name] =
      std::clamp<int64_t>(left, std::min<int64_t>(1, pod_set.count), pod_set.count);
}

void set_parallelism(Json& spec, const Job& job, int64_t count) {
  spec.edit("parallelism") = count;
  if (job.meta.annotation(annotation::kCompletionsEqualParallelism) == "true") {
    spec.edit("completions") = count;
  }
}

Action patch_spec(const Job& job, const Json& from, const Json& to, std::string_view intent) {
  return patch(kinds::kJob, job.meta, Json::object({{"spec", merge_diff(from, to)}}), intent);
}

Action restore(const Job& job, const Json& spec, const Workload* workload) {
  Json restored = spec;
  Json& pod = restored.edit("template");
  if (workload != nullptr && !workload->spec.pod_sets.empty()) {
    undo_placement(pod, workload->spec.document()["podSets"].item(0)["template"]);
    // The selector's labels must stay, and a prebuilt Workload may not have them.
    const Json& labels = spec.at("template.metadata.labels");
    for (const auto& [name, value] : labels.members()) {
      if (std::ranges::count(kGeneratedLabels, name) > 0 ||
          spec.at("selector.matchLabels")[name].is_string()) {
        pod.edit_at("metadata.labels").edit(name) = value;
      }
    }
    const PodSet& asked = workload->spec.pod_sets.front();
    if (asked.min_count && pod_count(spec) < asked.count)
      set_parallelism(restored, job, asked.count);
  }
  strip_our_marks(pod);
  Action action = patch_spec(job, spec, restored, "restore the template");
  action.body.edit_at("metadata.annotations").edit(annotation::kStopping) = nullptr;
  return action;
}

class BatchJobAdapter final : public Adapter {
 public:
  BatchJobAdapter()
      : Adapter({.kind = kinds::kJob,
                 .framework = "batch/job",
                 .label = label::kQueueName,
                 .restartable = true}) {}

  void hold(Json& object, Destination destination) const override {
    Json& spec = object.edit("spec");
    spec.edit("suspend") = true;
    if (destination == Destination::Workers && spec["managedBy"].empty()) {
      spec.edit("managedBy") = kMultiKueue;
    }
  }

  std::string_view suspend_path() const override { return "spec.suspend"; }

  // A new Workload, which more Pods would need, would cost it the Pods that it has.
  Result<void> check_edit(const Job& before, const Job& after) const override {
    const PodSet& had = before.pod_sets.front();
    const int64_t count = after.pod_sets.front().count;
    if (!before.started || !after.started || had.count == 0 || count == had.count ||
        before.meta.label(label::kQueueName).empty() || !after.meta.label(label::kOrigin).empty())
      return {};
    if (count < had.count && !before.meta.annotations.contains(annotation::kMinParallelism))
      return {};
    return invalid(
        "spec.parallelism cannot be {} while the Job runs on its quota. Set spec.suspend to true, "
        "edit it, and set that back",
        count > had.count ? "raised" : "changed under partial admission");
  }

  // Most Jobs have a worker before anybody looks, and the write is saved.
  Plan show_waiting(const Job& job, WallTime now) const override {
    constexpr Duration kUnseen = 2s;
    if (job.managed_by != ManagedBy::Worker || job.started || job.shows_suspended || job.ran)
      return {};
    if (now < job.meta.created + kUnseen) return {.wake_after = job.meta.created + kUnseen - now};
    Json status = job.document()["status"];
    show_suspension(status, true, now);
    return {.actions = {patch_status(kinds::kJob, job.meta,
                                     Json::object({{"conditions", status["conditions"]}}),
                                     "show that the job waits")}};
  }

  Json editable_fields(const Job& job) const override {
    const Json document = job.document();
    Json fields;
    for (const char* path :
         {"spec.activeDeadlineSeconds", "spec.backoffLimit", "spec.completions",
          "spec.maxFailedIndexes", "spec.parallelism", "spec.podReplacementPolicy"})
      fields.edit(path) = document.at(path);
    return fields;
  }

  void set_field(const Job& original, Json& object, std::string_view name,
                 const Json& value) const override {
    Json& parallelism = object.edit_at("spec.parallelism");
    // A successor has no more than it was admitted with, and completions change only with it.
    if (name == "spec.parallelism" && !original.elastic) {
      parallelism = std::min(parallelism.integer(), value.integer());
      return;
    }
    if (name == "spec.completions") parallelism = value;
    Adapter::set_field(original, object, name, value);
  }

  Result<Action> start(const Job& job, std::span<const Placement> placements) const override {
    const Json spec = job.document()["spec"];
    Json started = spec;
    started.edit("suspend") = false;
    const Placement& placement = placements.front();
    TRY(apply_placement(started.edit("template"), placement));
    const std::optional<int64_t> least = job.pod_sets.front().min_count;
    if (least && placement.count < pod_count(spec)) {
      // Fewer than its minimum are admitted only if no more are left to run.
      set_parallelism(started, job, std::max(*least, parallelism_for(job, placement.count)));
    }
    // Only the template of a Job without a start time may change, and `ran` says that it has one.
    if (started["template"] != spec["template"] && job.ran) return clear_start_time(job);
    return patch_spec(job, spec, started, "start the job");
  }

  std::optional<Action> start_elsewhere(const Job& job) const override {
    return patch_spec(job, {}, Json::object({{"suspend", false}}), "mark the job as started");
  }

  std::optional<Action> stop(const Job& job, const Workload* workload,
                             const StopCause& /*cause*/) const override {
    if (job.started) {
      Action action = patch_spec(job, {}, Json::object({{"suspend", true}}), "suspend the job");
      if (job.pod_sets_injected)
        action.body.edit_at("metadata.annotations").edit(annotation::kStopping) = "true";
      return action;
    }
    if (!job.pod_sets_injected) return {};
    return job.ran ? clear_start_time(job) : restore(job, job.document()["spec"], workload);
  }

  Json copy_spec(const Job& job, std::span<const PodSet> offered) const override {
    Json spec = job.document()["spec"];
    // It may have been resized since the offer, and the worker's gate holds it to its quota.
    if (!offered.empty() && job.elastic) offered = job.pod_sets;
    if (!offered.empty() && offered.front().count < pod_count(spec)) {
      // Without a partial admission, the count is lower only because the rest have finished.
      spec.edit("parallelism") = offered.front().count;
      if (job.pod_sets.front().min_count) set_parallelism(spec, job, offered.front().count);
    }
    spec.edit("template") = portable_template(spec);
    spec.edit("suspend") = true;
    spec.erase("managedBy");
    // The copy must outlast its end until the hub has seen it.
    spec.erase("ttlSecondsAfterFinished");
    if (!spec["manualSelector"].flag()) spec.erase("selector");
    return spec;
  }

  void constrain(const Job& /*job*/, Json& object,
                 std::span<const Placement> placements) const override {
    add_node_constraints(object.edit_at("spec.template"), placements.front());
  }

  // With the first Job's selector and Pod labels, so that whatever looks for its Pods finds these.
  Result<Json> stand_in(const Job& job) const override {
    Json spec = job.document()["spec"];
    if (is_indexed(spec) && !spec.at("template.spec.subdomain").empty()) {
      return invalid(
          "an Indexed Job with a subdomain cannot run on the hub, where its Pods would have other "
          "hostnames");
    }
    spec.edit("manualSelector") = true;
    spec.edit("suspend") = true;
    spec.erase("managedBy");
    spec.erase("ttlSecondsAfterFinished");
    Json object = new_stand_in(job, std::move(spec));
    Json& annotations = object.edit_at("metadata.annotations");
    for (const std::string_view name :
         {annotation::kMinParallelism, annotation::kCompletionsEqualParallelism}) {
      annotations.set_nonempty(name, job.meta.annotation(name));
    }
    return object;
  }

 private:
  static Action clear_start_time(const Job& job) {
    return patch_status(kinds::kJob, job.meta, Json::object({{"startTime", nullptr}}),
                        "clear the start time");
  }

  Json::Array templates(const Job& job) const override {
    return Json::Array(1, portable_template(job.document()["spec"]));
  }

  void read(const Json& object, Job& job) const override {
    const Json& spec = object["spec"];
    const Json& status = object["status"];
    const Json& pod = spec["template"];
    PodSet& pod_set =
        add_pod_set(job, "main", pod_count(spec), pod,
                    is_indexed(spec) ? "batch.kubernetes.io/job-completion-index" : "");
    const auto least = parse_integer(job.meta.annotation(annotation::kMinParallelism));
    if (least && *least > 0 && *least <= pod_set.count) pod_set.min_count = least;
    job.managed_by =
        spec["managedBy"].str() == kMultiKueue ? ManagedBy::Worker : ManagedBy::ThisCluster;
    job.started = !spec["suspend"].flag();
    job.pod_sets_injected =
        !job.meta.annotation(annotation::kStopping).empty() ||
        pod.at("metadata.annotations")[annotation::kWorkload].str() == job.workload_name;
    job.active = status["active"].integer() > 0;
    job.ran = !status["startTime"].empty();
    job.shows_suspended = condition_is_true(status["conditions"], "Suspended");
    job.terminating = status["terminating"].integer() > 0;
    job.ending = condition_is_true(status["conditions"], "FailureTarget") ||
                 condition_is_true(status["conditions"], "SuccessCriteriaMet");
    read_pods_needed(spec, status, job);
    job.elastic = job.elastic && !pod_set.min_count;
    if (job.elastic && job.pods_left.contains(pod_set.name))
      pod_set.count = job.pods_left.at(pod_set.name);
    job.outcome = outcome_of(status);
    if (job.outcome) {
      const char* type = job.outcome->success ? "Complete" : "Failed";
      job.ended_at =
          parse_time(find_condition(status["conditions"], type)["lastTransitionTime"].str());
    }
  }
};

}  // namespace

const Adapter& batch_job_adapter() {
  static const BatchJobAdapter kAdapter;
  return kAdapter;
}

}  // namespace kferry::jobs
