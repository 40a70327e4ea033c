#include "common/jobs/job.h"

#include "common/api/archive.h"
#include "common/api/names.h"
#include "common/base/path.h"
#include "common/base/text.h"
#include "common/jobs/edits.h"
#include "common/jobs/form.h"
#include "common/jobs/group.h"
#include "common/jobs/job_index.h"

namespace kferry::jobs {

const Archiver& Job::archiver() { return archive::kOf<Job>; }

bool Job::is_idle() const {
  return is_whole(*this) && (outcome || (!started && !active)) && !meta.deleting &&
         meta.label(label::kOrigin).empty() && !chooses_clusters();
}

bool Job::chooses_clusters() const {
  return meta.annotations.contains(annotation::kClusters) ||
         meta.annotations.contains(annotation::kClusterSelector);
}

const Kind& Job::kind() const { return adapter->traits.kind; }

bool Job::owns(const Workload& workload) const { return form_adapter().owns(*this, workload); }

PodCounts Job::reclaimable_in(const Workload& workload) const {
  if (form == Form::Group) return succeeded_by_role(*this, workload);
  PodCounts spare;
  // Its counts themselves follow the job.
  if (workload.is_elastic()) return spare;
  // Quota that a lower parallelism has freed may have gone to others, and is not taken back.
  if (pods_in_use && workload.status.admission && workload.spec.pod_sets.size() == 1 &&
      pod_sets.front().count < workload.spec.pod_sets.front().count) {
    const PodSet& asked = workload.spec.pod_sets.front();
    spare = workload.status.reclaimable_pods;
    if (*pods_in_use < asked.count)
      spare[asked.name] = std::max(spare[asked.name], asked.count - *pods_in_use);
    return spare;
  }
  for (const PodSet& asked : workload.spec.pod_sets) {
    const auto left = pods_left.find(asked.name);
    if (left != pods_left.end() && left->second < asked.count) {
      spare[asked.name] = asked.count - left->second;
    }
  }
  return spare;
}

void Adapter::set_field(const Job& /*original*/, Json& object, std::string_view name,
                        const Json& value) const {
  if (value.is_null()) {
    path::erase(object, name);
  } else {
    object.edit_at(name) = value;
  }
}

Job Adapter::decode(const Json& object) const {
  Job job{.meta = decode_meta(object),
          .adapter = this,
          .text = fmt::format(R"({{"spec":{},"status":{}}})", object["spec"].dump(),
                              object["status"].dump())};
  job.workload_name = job.meta.annotation_or_label(annotation::kPrebuiltWorkload);
  job.prebuilt = !job.workload_name.empty();
  job.awaits_progress = job.prebuilt && job.meta.annotations.contains(annotation::kAwaitsProgress);
  if (job.awaits_progress) job.workload_name = job.meta.annotation(annotation::kAwaitsProgress);
  if (!job.meta.label(label::kStandInFor).empty())
    job.workload_name = job.meta.annotation(annotation::kRunsOn);
  job.elastic = job.meta.annotation(annotation::kElastic) == "true" &&
                (traits.description != nullptr ? traits.description->elastic.has_value()
                                               : &traits.kind == &kinds::kJob);
  if (job.elastic && job.workload_name.empty())
    job.workload_name = job.meta.annotation(annotation::kRunsOn);
  if (job.workload_name.empty()) job.workload_name = workload_name_for(traits.kind, job.meta);
  job.form = traits.form;
  if (traits.is_suspendable() && job.meta.annotation(annotation::kPaused) == "true") {
    job.on_hold =
        fmt::format("The job is paused. To queue it again, set {} to false", suspend_path());
  }
  read(object, job);
  return job;
}

Job Adapter::with_runtime(const Job& job, const Json& runtime) const {
  Json document = job.document();
  document.edit("runtime") = runtime;
  Job whole{.meta = job.meta,
            .adapter = this,
            .text = document.dump(),
            .workload_name = job.workload_name,
            .prebuilt = job.prebuilt,
            .on_hold = job.on_hold};
  read(document, whole);
  return whole;
}

bool Adapter::is_queued(const Job& job) const {
  if (job.ignored || traits.is_external()) return false;
  // Children often inherit their owner's labels.
  const bool is_child =
      job.meta.controller && job.meta.annotations.contains(annotation::kQueuedThrough);
  return !is_child && job.meta.label(label::kStandInFor).empty();
}

Json Adapter::pod_sets(const Job& job) const {
  Json all;
  for (Json& pod : templates(job)) {
    for (const char* list : {"spec.containers", "spec.initContainers"}) {
      if (pod.at(list).empty()) continue;
      for (Json& container : pod.edit_at(list).edit_items()) drop_repeated_env(container);
    }
    const PodSet& pod_set = job.pod_sets[all.items().size()];
    Json json = Json::object(
        {{"count", pod_set.count}, {"name", pod_set.name}, {"template", std::move(pod)}});
    if (pod_set.min_count) json.edit("minCount") = *pod_set.min_count;
    json.set_nonempty("topologyRequest",
                      job.topology_requests[all.items().size()].value_or(Json()));
    all.push(std::move(json));
  }
  return all;
}

Result<Json> Adapter::stand_in(const Job& /*job*/) const {
  return invalid("a {} cannot run on the hub", traits.kind.name);
}

PodSet& Adapter::add_pod_set(Job& job, std::string name, int64_t count, const Json& pod,
                             std::string_view index_label) {
  if (job.pod_priority_class.empty())
    job.pod_priority_class = pod.at("spec.priorityClassName").str();
  Result<Json>& request =
      job.topology_requests.emplace_back(topology_request_from(pod.at("metadata.annotations")));
  if (request) request->set_nonempty("podIndexLabel", index_label);
  return job.pod_sets.emplace_back(PodSet::of(std::move(name), count, pod["spec"],
                                              TopologyRequest::decode(request.value_or(Json()))));
}

std::string workload_name_for(const Kind& kind, const Meta& job) {
  constexpr size_t kPrefixBytes = 247;
  constexpr size_t kHashDigits = 5;
  const std::string hash =
      sha1_hex(fmt::format("{}\n{}\n{}\n{}", kind.name, kind.group, job.key.name, job.uid));
  std::string prefix = (lowercase(kind.name) + "-" + job.key.name).substr(0, kPrefixBytes);
  // A dot before the dash would not be a valid name.
  if (prefix.ends_with('.')) prefix.pop_back();
  return prefix + "-" + hash.substr(0, kHashDigits);
}

std::vector<Reference> components_of(const Job& job) {
  std::vector<Reference> found;
  const Json document = job.adapter->traits.description != nullptr ? job.document() : Json();
  for (const Json* component : path::find_all(document, "spec.components.*.template")) {
    for (const Kind* kind : {&kinds::kServiceAccount, &kinds::kPersistentVolumeClaim,
                             &kinds::kConfigMap, &kinds::kSecret, &kinds::kService}) {
      if ((*component)["kind"].str() == kind->name)
        found.push_back({kind, key_of(*component).name});
    }
  }
  return found;
}

PodCounts counts_of(std::span<const PodSet> pod_sets) {
  PodCounts counts;
  for (const PodSet& each : pod_sets) counts[each.name] = each.count;
  return counts;
}

std::string stand_in_name(const Owner& job) {
  // An Indexed Job's name, a dash and any index must together make a hostname. Of the operators
  // KubeRay allows the least: 47 characters.
  const size_t prefix_bytes = job.is(kinds::kJob) ? 42 : 37;
  constexpr size_t kHashDigits = 5;
  std::string prefix = job.name.substr(0, prefix_bytes);
  if (prefix.ends_with('.')) prefix.pop_back();
  return fmt::format("{}-hub-{}", prefix, sha1_hex(job.uid).substr(0, kHashDigits));
}

Json new_stand_in(const Job& job, Json spec) {
  const Json owner = controller_reference(job.kind(), job.meta);
  Json object = new_object(job.kind(), {job.meta.key.ns, stand_in_name(Owner::decode(owner))});
  object.edit("spec") = std::move(spec);
  Json& metadata = object.edit("metadata");
  metadata.edit("ownerReferences").push(owner);
  // The cluster's policies may ask for the job's labels. Kueue's would get it queued.
  for (const auto& [key, value] : job.meta.labels) {
    if (!key.starts_with(kinds::kKueue)) metadata.edit("labels").edit(key) = value;
  }
  metadata.edit("labels").edit(label::kStandInFor) = job.meta.uid;
  metadata.edit("annotations").edit(annotation::kRunsOn) = job.workload_name;
  metadata.edit("annotations").edit(annotation::kPassedOn) = record_of_fields(job);
  return object;
}

}  // namespace kferry::jobs
