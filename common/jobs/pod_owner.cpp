#include "common/jobs/pod_owner.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/form.h"
#include "common/jobs/generic_adapter.h"
#include "common/jobs/group.h"
#include "common/jobs/job_index.h"
#include "common/jobs/pod_set_paths.h"

namespace kferry::jobs {
namespace {

constexpr std::string_view kSetName = "leaderworkerset.sigs.k8s.io/name";
constexpr std::string_view kGroupIndex = "leaderworkerset.sigs.k8s.io/group-index";
// Each has a Workload, so a slip of the finger must not make millions.
constexpr int64_t kMaxGroups = 10'000;

// Where its pod templates are, and how many Pods of one group each is for. The last has the rest.
struct Layout {
  std::vector<std::pair<std::string, std::string>> roles;
  std::string size;
};

bool is_stateful_set(const Kind& kind) { return &kind == &kinds::kStatefulSet; }

Layout layout_of(const Kind& kind, const Json& object) {
  if (is_stateful_set(kind)) return {{{"main", "spec.template"}}, "spec.replicas"};
  const std::string group = "spec.leaderWorkerTemplate.";
  if (object.at(group + "leaderTemplate").is_null())
    return {{{"main", group + "workerTemplate"}}, group + "size"};
  return {{{"leader", group + "leaderTemplate"}, {"worker", group + "workerTemplate"}},
          group + "size"};
}

PodSetPaths paths_of_owner(const Kind& kind, const Json& object) {
  const Layout layout = layout_of(kind, object);
  const int64_t size = TRY(count_at(object, layout.size));
  std::vector<PodSetPath> paths;
  for (const auto& [role, at] : layout.roles) {
    Json pod = TRY(template_at(object, at));
    const int64_t rest = std::max<int64_t>(size - std::ssize(paths), 0);
    paths.push_back({role, at, std::move(pod), role == "leader" ? 1 : rest});
  }
  return paths;
}

void rename_annotation(Json& object, std::string_view from, std::string_view to) {
  const Json value = object.at("metadata.annotations")[from];
  if (value.is_null()) return;
  object.edit_at("metadata.annotations").erase(from);
  object.edit_at("metadata.annotations").edit(to) = value;
}

class PodOwnerAdapter final : public Adapter {
 public:
  PodOwnerAdapter(const Kind& kind, const KindDescription* description, std::string_view framework)
      : Adapter({.kind = kind,
                 .framework = framework,
                 .label = label::kQueueName,
                 .restartable = true,
                 .form = Form::PodOwner,
                 .description = description}) {}

  void hold(Json& object, Destination destination) const override {
    const Json metadata = object["metadata"];
    // With it, the hub's operator would wait for a leader that has a node before it made the rest.
    if (destination == Destination::Workers) {
      rename_annotation(object, kOperatorsExclusiveTopology, annotation::kExclusiveTopology);
    } else {
      rename_annotation(object, annotation::kExclusiveTopology, kOperatorsExclusiveTopology);
    }
    for (const auto& [role, at] : layout_of(traits.kind, object).roles) {
      if (object.at(at).is_object())
        pass_on_queueing(metadata, object.edit_at(at), traits.framework);
    }
  }

  // Its Pods are replaced one by one, on the quota that the first ones were admitted with.
  Result<void> check_change(const Job& before, const Job& after) const override {
    if (after.meta.label(label::kQueueName).empty())
      return invalid("label {} cannot be removed", label::kQueueName);
    const Json was = before.document();
    if (was.at("status.readyReplicas").integer() > 0 &&
        before.meta.label(label::kQueueName) != after.meta.label(label::kQueueName))
      return invalid("label {} cannot be changed while Pods are ready", label::kQueueName);
    if (!before.on_hold.empty() || !after.on_hold.empty() || !before.unsupported.empty()) return {};
    if (!after.unsupported.empty()) return invalid("{}", after.unsupported);
    if (!std::ranges::equal(before.pod_sets, after.pod_sets, {}, &PodSet::count, &PodSet::count)) {
      return invalid(
          "{} of a queued {} cannot be changed, except while scaling it to or from 0 replicas",
          layout_of(traits.kind, was).size, traits.kind.name);
    }
    const auto role = [](const Json& pod) { return role_of(pod["spec"]); };
    if (std::ranges::equal(templates(before), templates(after), {}, role, role)) return {};
    return invalid(
        "the resources, ports and placement in the pod template of a queued {} cannot be changed, "
        "except while scaling it to or from 0 replicas",
        traits.kind.name);
  }

  Result<Action> start(const Job& /*job*/,
                       std::span<const Placement> /*placements*/) const override {
    return invalid("a {} is started through its Pods", traits.kind.name);
  }
  std::optional<Action> stop(const Job& /*job*/, const Workload* /*workload*/,
                             const StopCause& /*cause*/) const override {
    return {};
  }

  Json copy_spec(const Job& job, std::span<const PodSet> /*offered*/) const override {
    Json spec = job.document()["spec"];
    // An eviction deletes the copy, which must not take the data along.
    const std::string_view within = is_stateful_set(traits.kind) ? "" : "leaderWorkerTemplate.";
    const std::string field =
        fmt::format("{}persistentVolumeClaimRetentionPolicy.whenDeleted", within);
    if (spec.at(field).is_string()) spec.edit_at(field) = "Retain";
    return spec;
  }

  void constrain(const Job& /*job*/, Json& object,
                 std::span<const Placement> placements) const override {
    if (const PodSetPaths found = paths_of_owner(traits.kind, object))
      constrain_paths(object, *found, placements);
  }

 private:
  Json::Array templates(const Job& job) const override {
    Json::Array all;
    if (!job.unsupported.empty()) return all;
    for (PodSetPath& pod_set :
         paths_of_owner(traits.kind, job.document()).value_or(std::vector<PodSetPath>()))
      all.push_back(std::move(pod_set.pod));
    return all;
  }

  void read(const Json& object, Job& job) const override {
    job.managed_by = ManagedBy::Either;
    const Result<int64_t> replicas = count_at(object, "spec.replicas");
    if (replicas == 0) job.on_hold = fmt::format("The {} has no replicas", traits.kind.name);
    if (!is_stateful_set(traits.kind)) {
      job.prebuilt = job.prebuilt || job.meta.annotations.contains(annotation::kOriginUid);
      // During an update it may have more groups than it asks for.
      job.group_count = std::clamp<int64_t>(
          std::max(replicas.value_or(1), object.at("status.replicas").integer()), 1, kMaxGroups);
      job.workload_name = workload_of_group(job, 0);
    }
    PodSetPaths paths =
        replicas ? paths_of_owner(traits.kind, object) : std::unexpected(replicas.error());
    if (!is_stateful_set(traits.kind) && replicas.value_or(0) > kMaxGroups)
      paths = invalid("spec.replicas is above {}", kMaxGroups);
    if (!paths) {
      job.unsupported = paths.error().message;
      job.group_count = 1;
      return;
    }
    const std::string_view index_label =
        is_stateful_set(traits.kind) ? "apps.kubernetes.io/pod-index" : label::kWorkerIndex;
    for (const PodSetPath& pod_set : *paths) {
      // It is older than its place in a queue, and has Pods that we do not even see.
      const bool is_held =
          pod_set.pod.at("metadata.annotations")[annotation::kSuspendingParent].str() ==
          traits.framework;
      job.started = job.started ||
                    (!is_held && (*replicas > 0 || object.at("status.replicas").integer() > 0));
      add_pod_set(job, pod_set.name, pod_set.count(), pod_set.pod,
                  &pod_set == &paths->back() ? index_label : "");
    }
  }
};

int64_t group_of_workload(const Job& owner, std::string_view workload) {
  if (is_stateful_set(owner.kind())) return 0;
  // Its name is too short to have been cut.
  workload = workload.substr(0, workload.rfind('-'));
  return parse_integer(workload.substr(workload.rfind('-') + 1)).value_or(0);
}

class PodOwnerForm final : public MembersForm {
 public:
  std::vector<Key> workloads_of(const Job& owner) const override {
    std::vector<Key> keys;
    keys.reserve(static_cast<size_t>(owner.group_count));
    for (int64_t group_index = 0; group_index < owner.group_count; ++group_index)
      keys.emplace_back(owner.meta.key.ns, workload_of_group(owner, group_index));
    return keys;
  }

  // One of its groups, with the Pods that name it.
  Job compose(const Job& owner, const Key& workload, const JobIndex& index) const override {
    Job job = owner;
    if (owner.started)
      job.unsupported =
          "Its Pods were made before it was queued. Scale it to 0 replicas, and then edit its "
          "replicas back";
    job.group_index = group_of_workload(owner, workload.name);
    job.workload_name = workload_of_group(owner, job.group_index);
    std::vector<JobPtr> pods = index.pods_of(owner, job.group_index);
    std::erase_if(pods, [&](const JobPtr& pod) {
      return !pod->parent.uid.empty() && pod->parent.uid != owner.meta.uid;
    });
    int64_t size = 0;
    for (const PodSet& pod_set : job.pod_sets) size += pod_set.count;
    take_members(job, std::move(pods), size);
    return job;
  }

  // Every Pod is replaced, so none is ever spare.
  WorkloadSync sync(const Job& job, const Workload& workload) const override {
    WorkloadSync wanted = MembersForm::sync(job, workload);
    wanted.reclaimable_pods.reset();
    return wanted;
  }

 private:
  bool covers(const Workload& /*workload*/, const Job& /*member*/) const override { return true; }
};

}  // namespace

const FormAdapter& pod_owner_form() {
  static const PodOwnerForm kForm;
  return kForm;
}

const Adapter& stateful_set_adapter() {
  static const PodOwnerAdapter kAdapter(kinds::kStatefulSet, nullptr, kStatefulSetParent);
  return kAdapter;
}

std::unique_ptr<Adapter> make_leader_worker_set_adapter(const CustomKind& custom) {
  return std::make_unique<PodOwnerAdapter>(custom.kind, &custom.description, custom.framework);
}

bool read_pod_owner(Job& pod) {
  const Meta& meta = pod.meta;
  const std::string_view owner = meta.annotation(annotation::kSuspendingParent);
  if (owner == kLeaderWorkerSetParent && !meta.label(kSetName).empty()) {
    pod.parent = {.kind = "LeaderWorkerSet", .name = std::string(meta.label(kSetName))};
    pod.group_index = parse_integer(meta.label(kGroupIndex)).value_or(-1);
    pod.role = meta.label(label::kWorkerIndex) == "0" ? "leader" : "worker";
  } else if (owner == kStatefulSetParent && meta.controller &&
             meta.controller->is(kinds::kStatefulSet)) {
    pod.parent = *meta.controller;
  }
  return pod.has_pod_owner();
}

std::string workload_of_group(const Job& owner, int64_t group_index) {
  if (is_stateful_set(owner.kind())) return owner.workload_name;
  // A copy's Workloads have the names that they have on the hub.
  const std::string_view original = owner.meta.annotation(annotation::kOriginUid);
  return workload_name_for(owner.kind(),
                           {.key = {.name = fmt::format("{}-{}", owner.meta.key.name, group_index)},
                            .uid = std::string(original.empty() ? owner.meta.uid : original)});
}

void restore_exclusive_topology(Json& copy) {
  rename_annotation(copy, annotation::kExclusiveTopology, kOperatorsExclusiveTopology);
}

void label_templates(const Job& owner, Json& spec, std::string_view name, std::string_view value) {
  constexpr std::string_view kSpec = "spec.";
  for (const auto& [role, at] : layout_of(owner.kind(), owner.document()).roles)
    spec.edit_at(at.substr(kSpec.size())).edit_at("metadata.labels").edit(name) = value;
}

void pass_on_queueing(const Json& metadata, Json& pod, std::string_view owner) {
  for (const std::string_view name : {label::kQueueName, label::kPriorityClass}) {
    if (!metadata["labels"][name].empty())
      pod.edit_at("metadata.labels").edit(name) = metadata["labels"][name];
  }
  pod.edit_at("metadata.annotations").edit(annotation::kSuspendingParent) = owner;
}

}  // namespace kferry::jobs
