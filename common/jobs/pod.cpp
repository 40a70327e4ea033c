// The adapter for plain Pods, which are held by scheduling gates. A gate cannot be put back, so
// the only way to stop a Pod is to delete it.
#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/jobs/admission_additions.h"
#include "common/jobs/group.h"
#include "common/jobs/job.h"
#include "common/jobs/pod_owner.h"
#include "common/jobs/pod_template.h"

namespace kferry::jobs {
namespace {

constexpr std::string_view kTerminationTarget = "TerminationTarget";

bool is_our_gate(const Json& each) {
  return each["name"].str() == gate::kAdmission || each["name"].str() == gate::kTopology;
}

Json without_our_gates(Json spec) {
  Json::Array gates = spec["schedulingGates"].items();
  std::erase_if(gates, is_our_gate);
  spec.erase("schedulingGates");
  return std::move(spec.set_nonempty("schedulingGates", std::move(gates)));
}

// A container may well exit with 0 when it is told to stop.
bool ended_before_deletion(const Json& pod) {
  const auto latest = parse_time(pod.at("metadata.deletionTimestamp").str());
  const Json& status = pod["status"];
  const bool cut_short = condition_is_true(status["conditions"], kTerminationTarget) ||
                         condition_is_true(status["conditions"], "DisruptionTarget");
  if (!latest) return true;
  const WallTime asked =
      *latest - std::chrono::seconds(pod.at("metadata.deletionGracePeriodSeconds").integer());
  return !cut_short &&
         std::ranges::none_of(status["containerStatuses"].items(), [&](const Json& container) {
           return parse_time(container.at("state.terminated.finishedAt").str()) > asked;
         });
}

void read_membership(const Json& pod, Job& job) {
  const std::string_view group = job.meta.annotation_or_label(annotation::kPodGroup);
  if (!read_pod_owner(job)) {
    if (group.empty()) return;
    if (!job.prebuilt) job.workload_name = group;
    job.role = job.meta.annotation(annotation::kRoleHash);
    if (!is_dns_label(job.role)) job.role = role_of(pod["spec"]);
  }
  job.form = Form::Member;
  job.was_stopped = condition_is_true(pod.at("status.conditions"), kTerminationTarget);
  if (job.outcome && !ended_before_deletion(pod)) job.outcome = {false, "The pod was deleted"};
  // No kubelet is stopping it, or none is waited for.
  if (job.meta.deleting && (pod.at("spec.nodeName").empty() ||
                            pod.at("metadata.deletionGracePeriodSeconds").integer(1) == 0))
    job.active = false;
}

// Unlike a Pod that was made from a copy of the template, it was never given our finalizer.
bool is_orphan_of_stateful_set(const Job& pod) {
  return pod.meta.annotation(annotation::kSuspendingParent) == kStatefulSetParent &&
         pod.form != Form::Member && !pod.meta.has_finalizer(finalizer::kManagedPod);
}

Json written_spec(const Job& pod) {
  Json document = pod.document();
  remove_additions(document, pod.meta.annotation(annotation::kAddedByAdmission));
  return document["spec"];
}

// Of one that is there, only the seconds can change.
void set_toleration(Json& tolerations, const Json& wanted) {
  for (Json& each : tolerations.edit_items()) {
    if (Toleration::decode(each) != Toleration::decode(wanted)) continue;
    each = wanted;
    return;
  }
  tolerations.push(wanted);
}

constexpr std::string_view kImageOf = "image/";

class PodAdapter final : public Adapter {
 public:
  PodAdapter()
      : Adapter({.kind = kinds::kPod,
                 .framework = "pod",
                 .label = label::kManaged,
                 .finalizer = finalizer::kManagedPod}) {}

  void hold(Json& object, Destination /*destination*/) const override {
    Json& metadata = object.edit("metadata");
    metadata.edit("labels").edit(label::kManaged) = "true";
    const Job pod = decode(object);
    // A PodOwner's Pod must be gone before its successor can have the name.
    if (!pod.has_pod_owner()) add_once(metadata.edit("finalizers"), finalizer::kManagedPod);
    if (pod.form == Form::Member && !pod.has_pod_owner()) {
      // A hash, unlike a name that its owner chose, may have come with a Pod that was edited since.
      const std::string own = role_of(object["spec"]);
      const bool is_hash = pod.role.size() == own.size() &&
                           pod.role.find_first_not_of("0123456789abcdef") == std::string::npos;
      metadata.edit("annotations").edit(annotation::kRoleHash) =
          is_hash && !pod.prebuilt ? own : pod.role;
    }
    for (const std::string_view name : {gate::kAdmission, gate::kTopology}) {
      add_once(object.edit_at("spec.schedulingGates"), gate_named(name));
    }
  }

  bool is_queued(const Job& pod) const override {
    if (pod.form != Form::Member || pod.has_pod_owner()) return true;
    // Once it has ended and lost our finalizer, it is no longer in its group.
    return is_alive(pod) || pod.meta.has_finalizer(finalizer::kManagedPod);
  }

  Result<void> check_new(const Job& pod) const override {
    const bool says_size = pod.meta.annotations.contains(annotation::kGroupSize);
    if (pod.has_pod_owner() || (pod.form != Form::Member && !says_size)) return {};
    TRY(group_size(pod.meta));
    return {};
  }

  Result<void> check_edit(const Job& before, const Job& after) const override {
    const auto changed = [&](std::string_view name) {
      return before.meta.annotation_or_label(name) != after.meta.annotation_or_label(name);
    };
    if (before.form == Form::Member &&
        (changed(annotation::kPodGroup) || changed(annotation::kRoleHash) ||
         changed(label::kQueueName)))
      return invalid("a pod's group, role and queue cannot be changed");
    if (before.form != after.form) return invalid("a pod can join a group only when it is created");
    if (changed(label::kManaged) || after.meta.label(label::kQueueName).empty() ||
        before.meta.label(label::kManaged).empty())
      return invalid("a pod can join or leave a queue only when it is created");
    return {};
  }

  Json editable_fields(const Job& job) const override {
    const Json spec = written_spec(job);
    Json fields = Json::object({{"spec.activeDeadlineSeconds", spec["activeDeadlineSeconds"]},
                                {"spec.tolerations", spec["tolerations"]}});
    for (const char* list : {"containers", "initContainers"}) {
      for (const Json& container : spec[list].items())
        fields.edit(fmt::format("{}{}", kImageOf, container["name"].str())) = container["image"];
    }
    return fields;
  }

  // The worker's admission may have added containers and tolerations of its own.
  void set_field(const Job& original, Json& object, std::string_view name,
                 const Json& value) const override {
    if (name == "spec.tolerations") {
      for (const Json& each : value.items()) set_toleration(object.edit_at(name), each);
    } else if (name.starts_with(kImageOf)) {
      for (const char* list : {"spec.containers", "spec.initContainers"}) {
        if (object.at(list).empty()) continue;
        for (Json& container : object.edit_at(list).edit_items()) {
          if (container["name"].str() == name.substr(kImageOf.size()))
            container.edit("image") = value;
        }
      }
    } else {
      Adapter::set_field(original, object, name, value);
    }
  }

  Result<Action> start(const Job& job, std::span<const Placement> placements) const override {
    Json gated = Json::object({{"spec", job.document()["spec"]}});
    gated.edit_at("metadata.labels") = Json::of(job.meta.labels);
    gated.edit_at("metadata.annotations") = Json::of(job.meta.annotations);
    Json started = gated;
    started.edit("spec") = without_our_gates(gated["spec"]);
    Placement placement = placements.front();
    // A gate can be kept, but not added.
    placement.gated =
        placement.gated && std::ranges::count(gated.at("spec.schedulingGates").items(),
                                              gate_named(gate::kTopology)) > 0;
    TRY(apply_placement(started, placement));
    return patch(kinds::kPod, job.meta, merge_diff(gated, started), "ungate the pod");
  }

  std::optional<Action> stop(const Job& job, const Workload* /*workload*/,
                             const StopCause& cause) const override {
    if (!job.started || job.meta.deleting) return {};
    Json conditions = job.document().at("status.conditions");
    if (condition_is_true(conditions, kTerminationTarget)) {
      return remove(kinds::kPod, job.meta, {}, "delete the pod");
    }
    std::erase_if(conditions.edit_items(),
                  [](const Json& each) { return each["type"].str() == kTerminationTarget; });
    conditions.push(Json::object({{"message", cause.message},
                                  {"reason", cause.reason},
                                  {"status", "True"},
                                  {"type", kTerminationTarget}}));
    return patch_status(kinds::kPod, job.meta, Json::object({{"conditions", conditions}}),
                        "say why the pod is stopped");
  }

  Json copy_spec(const Job& job, std::span<const PodSet> /*offered*/) const override {
    Json spec = written_spec(job);
    // The worker's admission plugins work out the first three again, and refuse other values.
    // Ephemeral containers cannot be given at creation.
    for (const char* field : {"priority", "preemptionPolicy", "overhead", "ephemeralContainers"}) {
      spec.erase(field);
    }
    return spec;
  }

  void constrain(const Job& /*job*/, Json& object,
                 std::span<const Placement> placements) const override {
    add_node_constraints(object, placements.front());
  }

 private:
  Json::Array templates(const Job& job) const override {
    Json::Array all;
    for (const PodSet& pod_set : job.pod_sets) {
      const auto member = std::ranges::find_if(job.members, [&](const JobPtr& each) {
        return each->role == pod_set.name && (is_alive(*each) || is_done(*each));
      });
      const Job& pod = member != job.members.end() ? **member : job;
      all.emplace_back().edit("spec") = without_our_gates(pod.document()["spec"]);
    }
    return all;
  }

  void read(const Json& object, Job& job) const override {
    const Json& spec = object["spec"];
    const Json& status = object["status"];
    std::string_view index_label = job.meta.annotation(annotation::kPodIndexLabel);
    if (index_label.empty() && job.meta.labels.contains(label::kPodIndex))
      index_label = label::kPodIndex;
    add_pod_set(job, "main", 1, object, index_label);
    job.started = true;
    for (const Json& each : spec["schedulingGates"].items()) {
      if (each["name"].str() == gate::kAdmission) job.started = false;
      if (!is_our_gate(each)) job.foreign_gate = each["name"].str();
    }
    job.managed_by = job.started ? ManagedBy::ThisCluster : ManagedBy::Either;
    const std::string& phase = status["phase"].str();
    if (phase == "Succeeded" || phase == "Failed") {
      job.outcome = {phase == "Succeeded", status["message"].str_or("The pod " + lowercase(phase))};
      for (const Json& each : status["containerStatuses"].items())
        job.ended_at =
            std::max(job.ended_at, parse_time(each.at("state.terminated.finishedAt").str()));
    }
    job.active = job.started && !job.outcome;
    job.ran = !spec["nodeName"].empty() || phase == "Running" || phase == "Succeeded";
    job.pods_ready = condition_is_true(status["conditions"], "Ready");
    read_membership(object, job);
    // Queued by itself, it could start while the set's Pod of that name still runs on a worker.
    if (!job.started && is_orphan_of_stateful_set(job))
      job.unsupported = "Its StatefulSet has orphaned it. It waits for another to adopt it";
  }
};

}  // namespace

const Adapter& pod_adapter() {
  static const PodAdapter kAdapter;
  return kAdapter;
}

}  // namespace kferry::jobs
