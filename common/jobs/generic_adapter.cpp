#include "common/jobs/generic_adapter.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/path.h"
#include "common/jobs/pod_template.h"

namespace kferry::jobs {
namespace {

// Of a pod set that an AppWrapper declares.
void read_declared_ranks(const Json& annotations, Json& request) {
  const std::string prefix = "workload.codeflare.dev.appwrapper/tas-";
  request.set_nonempty("podIndexLabel", annotations[prefix + "pod-index-label"]);
  const auto groups = parse_integer(annotations[prefix + "sub-group-count"].str());
  if (!groups || *groups < 1 || *groups > INT32_MAX) return;
  request.set_nonempty("subGroupIndexLabel", annotations[prefix + "sub-group-index-label"]);
  request.edit("subGroupCount") = *groups;
}

std::vector<std::string> paths_matching(const std::string& pattern, const Json& object) {
  const size_t star = pattern.find(".*");
  if (star == std::string::npos) return {pattern};
  const std::string list = pattern.substr(0, star);
  std::vector<std::string> paths(object.at(list).items().size());
  for (size_t i = 0; i < paths.size(); ++i)
    paths[i] = fmt::format("{}.{}{}", list, i, pattern.substr(star + 2));
  return paths;
}

}  // namespace

GenericAdapter::GenericAdapter(const CustomKind& custom)
    : Adapter({.kind = custom.kind,
               .framework = custom.framework,
               .label = label::kQueueName,
               .restartable = true,
               .description = &custom.description}),
      description_(custom.description) {}

void GenericAdapter::hold(Json& object, Destination destination) const {
  object.edit_at(description_.suspend) = true;
  if (destination != Destination::Workers || description_.managed_by.empty()) return;
  Json& manager = object.edit_at(description_.managed_by);
  if (manager.empty() || manager.str() == description_.default_manager) manager = kMultiKueue;
}

Json GenericAdapter::editable_fields(const Job& job) const {
  const Json document = description_.editable.empty() && !job.elastic ? Json() : job.document();
  Json fields = Json::object();
  for (const std::string& path : description_.editable) fields.edit(path) = document.at(path);
  if (!job.elastic) return fields;
  for (const std::string& pattern : description_.elastic->fields) {
    for (const std::string& path : paths_matching(pattern, document))
      fields.edit(path) = document.at(path);
  }
  return fields;
}

Action GenericAdapter::change_to(const Job& job, const Json& object, std::string_view intent) {
  return patch(job.kind(), job.meta,
               Json::object({{"spec", merge_diff(job.document()["spec"], object["spec"])}}),
               intent);
}

Result<Action> GenericAdapter::start(const Job& job, std::span<const Placement> placements) const {
  Json object = job.document();
  const std::vector<PodSetPath> found = TRY(find_pod_sets(job, object));
  if (found.size() != placements.size())
    return invalid("its pod sets are not those that were admitted");
  TRY(place(object, found, placements));
  object.edit_at(description_.suspend) = false;
  return change_to(job, object, "start the job");
}

std::optional<Action> GenericAdapter::start_elsewhere(const Job& job) const {
  if (traits.is_external()) return {};
  Json object = job.document();
  object.edit_at(description_.suspend) = false;
  return change_to(job, object, "mark the job as started");
}

std::optional<Action> GenericAdapter::stop(const Job& job, const Workload* workload,
                                           const StopCause& /*cause*/) const {
  // Most operators let nothing but the suspension change while Pods run.
  if (!job.started && (!job.pod_sets_injected || job.active)) return {};
  Json object = job.document();
  object.edit_at(description_.suspend) = true;
  if (!job.started) unplace(job, object, workload);
  Action action = change_to(job, object, job.started ? "suspend the job" : "restore the templates");
  if (job.pod_sets_injected)
    action.body.edit_at("metadata.annotations").edit(annotation::kStopping) =
        job.started ? Json("true") : Json();
  return action;
}

Json GenericAdapter::copy_spec(const Job& job, std::span<const PodSet> /*offered*/) const {
  Json object = job.document();
  if (!traits.is_external()) object.edit_at(description_.suspend) = true;
  if (!description_.managed_by.empty()) path::erase(object, description_.managed_by);
  if (!description_.ttl.empty()) path::erase(object, description_.ttl);
  for (const std::string& field : description_.omit_from_copies) path::erase(object, field);
  for (const auto& [at, value, when] : description_.set_in_copies) {
    if (!when.empty() && !holds(when, object)) continue;
    for (Json* field : path::make_all(object, at)) *field = value;
  }
  return object["spec"];
}

void GenericAdapter::constrain(const Job& job, Json& object,
                               std::span<const Placement> placements) const {
  if (const PodSetPaths found = find_pod_sets(job, object))
    constrain_paths(object, *found, placements);
}

Result<Json> GenericAdapter::stand_in(const Job& job) const {
  const std::string objection = traits.is_external()
                                    ? "its Workload is another controller's"
                                    : first_objection(description_.no_fallback, job.document());
  if (!objection.empty())
    return invalid("this {} cannot run on the hub: {}", traits.kind.name, objection);
  return new_stand_in(job, copy_spec(job, {}));
}

PodSetPaths GenericAdapter::find_pod_sets(const Job& /*job*/, const Json& object) const {
  return find_paths(description_.pod_sets, object);
}

Result<void> GenericAdapter::place(Json& object, std::span<const PodSetPath> paths,
                                   std::span<const Placement> placements) const {
  for (size_t i = 0; i < paths.size(); ++i) {
    Json& pod = object.edit_at(paths[i].path);
    if (pod.is_null()) pod = paths[i].pod;
    TRY(within(paths[i].path, apply_placement(pod, placements[i])));
  }
  return {};
}

bool GenericAdapter::is_placed(const Job& job, const Json& object) const {
  for (const PodSetPath& pod_set : find_pod_sets(job, object).value_or(std::vector<PodSetPath>())) {
    if (pod_set.pod.at("metadata.annotations")[annotation::kWorkload].str() == job.workload_name)
      return true;
  }
  return false;
}

void GenericAdapter::unplace(const Job& job, Json& object, const Workload* workload) const {
  const Json spec = workload != nullptr ? workload->spec.document() : Json();
  for (const PodSetPath& pod_set : find_pod_sets(job, object).value_or(std::vector<PodSetPath>())) {
    if (object.at(pod_set.path).is_null()) continue;
    Json& pod = object.edit_at(pod_set.path);
    for (const Json& original : spec["podSets"].items()) {
      if (original["name"].str() == pod_set.name) undo_placement(pod, original["template"]);
    }
    strip_our_marks(pod);
  }
}

Json::Array GenericAdapter::templates(const Job& job) const {
  const Json object = job.document();
  Json::Array all;
  if (!job.unsupported.empty()) return all;
  for (const PodSetPath& pod_set : find_pod_sets(job, object).value_or(std::vector<PodSetPath>()))
    all.push_back(pod_set.whole_pod(object));
  return all;
}

Result<void> GenericAdapter::read_pod_sets(const Json& object, Job& job) const {
  const std::vector<PodSetPath> found = TRY(find_pod_sets(job, object));
  TRY(check_paths(found));
  const auto& [each, name_from, count] = description_.finished_replicas;
  for (const PodSetPath& pod_set : found) {
    add_pod_set(job, pod_set.name, pod_set.count(), pod_set.whole_pod(object));
    if (Result<Json>& request = job.topology_requests.back();
        request && pod_set.description != nullptr) {
      request->set_nonempty("podIndexLabel", pod_set.description->pod_index_label);
      request->set_nonempty("subGroupIndexLabel", pod_set.description->replica_index_label);
      if (!pod_set.description->replica_index_label.empty())
        request->edit("subGroupCount") = pod_set.replicas;
    } else if (request) {
      read_declared_ranks(pod_set.pod.at("metadata.annotations"), *request);
    }
    for (const Json& replicas : object.at(each).items()) {
      const int64_t done = std::min(replicas.at(count).integer(), pod_set.replicas);
      if (done > 0 && replicas.at(name_from).str() == pod_set.name)
        job.pods_left[pod_set.name] = (pod_set.replicas - done) * pod_set.pods_per_replica;
    }
  }
  return {};
}

std::optional<Outcome> GenericAdapter::outcome_of(const Json& object) const {
  const FieldTest* success = first_to_hold(description_.succeeded, object);
  const FieldTest* end = success != nullptr ? success : first_to_hold(description_.failed, object);
  if (end == nullptr) return {};
  const Json& message =
      description_.message.empty()
          ? find_condition(object.at("status.conditions"), end->condition)["message"]
          : object.at(description_.message);
  return Outcome{success != nullptr,
                 message.str_or(fmt::format("The {} {}", traits.kind.name,
                                            success != nullptr ? "succeeded" : "failed"))};
}

void GenericAdapter::read(const Json& object, Job& job) const {
  if (!description_.managed_by.empty() && object.at(description_.managed_by).str() == kMultiKueue)
    job.managed_by = ManagedBy::Worker;
  if (traits.is_external()) return;
  job.ignored = holds(description_.ignore, object);
  job.started = !object.at(description_.suspend).flag();
  job.pod_sets_injected =
      !job.meta.annotation(annotation::kStopping).empty() || is_placed(job, object);
  job.active = holds(description_.active, object);
  job.pods_ready = description_.ready.empty() ? job.started : holds(description_.ready, object);
  job.outcome = outcome_of(object);
  if (job.outcome) {
    const FieldTest* end =
        first_to_hold(job.outcome->success ? description_.succeeded : description_.failed, object);
    const Json& condition = find_condition(object.at("status.conditions"), end->condition);
    job.ended_at =
        parse_time(condition["lastTransitionTime"].str_or(object.at("status.endTime").str()));
  }
  if (job.managed_by == ManagedBy::Worker && !description_.ttl.empty() &&
      object.at(description_.ttl).is_int())
    job.ttl = std::chrono::seconds(
        std::clamp<int64_t>(object.at(description_.ttl).integer(), 0, INT32_MAX));
  if (!description_.priority_class.empty())
    job.pod_priority_class = object.at(description_.priority_class).str();
  job.unsupported = first_objection(description_.refuse, object);
  job.autoscaled = description_.elastic && holds(description_.elastic->autoscaled, object);
  job.sized_by_children = job.elastic && job.started && description_.elastic->in_ray_clusters;
  if (job.autoscaled && !job.elastic) {
    job.unsupported = fmt::format(
        "its autoscaling would let it outgrow its quota. Give it the annotation {}: \"true\"",
        annotation::kElastic);
  }
  job.is_forbidden = !job.unsupported.empty();
  if (job.is_forbidden) return;
  if (const Result<void> usable = read_pod_sets(object, job); !usable)
    job.unsupported = usable.error().message;
}

}  // namespace kferry::jobs
