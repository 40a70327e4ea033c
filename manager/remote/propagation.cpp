#include "manager/remote/propagation.h"

#include <algorithm>

#include "common/api/names.h"
#include "manager/remote/adapter.h"

namespace kferry::remote {
namespace {

bool is_cluster_bound(const Json& object) {
  return object["type"].str() == "kubernetes.io/service-account-token";
}

// Not `immutable`, so that it can follow an original that was made anew.
Json contents_of(const Json& object) {
  Json contents = Json::object();
  for (const char* field : {"data", "binaryData", "type"})
    contents.set_nonempty(field, object[field]);
  for (const char* field :
       {"clusterIP", "ports", "publishNotReadyAddresses", "selector", "spec", "metadata"}) {
    if (!object["spec"][field].empty()) contents.edit("spec").edit(field) = object["spec"][field];
  }
  return contents;
}

Json owner_reference_to(const Meta& workload) {
  return Owner{kinds::kWorkload.api_version(), std::string(kinds::kWorkload.name),
               workload.key.name, workload.uid}
      .encode();
}

DataDecision refuse_data(const DataObservation& seen, std::string_view why,
                         Failure kind = Failure::NotFound) {
  const Reference& object = seen.reference.object;
  return {.refusal = Error{kind, fmt::format("{} {}/{} {}", object.kind->name, seen.workload.key.ns,
                                             object.name, why)}};
}

DataDecision create_data(const DataObservation& seen) {
  const Kind& kind = *seen.reference.object.kind;
  Json copy = new_object(kind, key_of(seen.original));
  merge_patch(copy, contents_of(seen.original));
  copy.edit_at("metadata.labels").edit(label::kOrigin) = seen.origin;
  copy.edit_at("metadata.ownerReferences").push(owner_reference_to(seen.workload));
  return {.write = create(kind, std::move(copy), "copy what the job refers to")};
}

bool serves_this_workload(const DataObservation& seen) {
  return std::ranges::any_of(
      seen.theirs.at("metadata.ownerReferences").items(),
      [&](const Json& owner) { return owner["uid"].str() == seen.workload.uid; });
}

// Makes our copy hold these contents, and last as long as this Workload too.
DataDecision share_data(const DataObservation& seen, const Json& contents) {
  Json changes = merge_diff(contents_of(seen.theirs), contents);
  if (!serves_this_workload(seen)) {
    Json owners = seen.theirs.at("metadata.ownerReferences");
    owners.push(owner_reference_to(seen.workload));
    changes.edit_at("metadata.ownerReferences") = std::move(owners);
  }
  if (changes.empty()) return {};
  return {.write = patch(*seen.reference.object.kind, decode_meta(seen.theirs), std::move(changes),
                         "share what the job refers to")};
}

DataDecision decide_without_original(const DataObservation& seen, std::string_view its_origin) {
  const bool is_needed = !seen.reference.optional;
  const bool is_ours = its_origin == seen.origin;
  if (is_ours && (!is_needed || serves_this_workload(seen)))
    return share_data(seen, contents_of(seen.theirs));
  // A copy stays for days with a finished job, and must not stand in for an original that is gone.
  if (seen.theirs.is_null() || is_ours) {
    if (!is_needed) return {};
    if (seen.job_age < kAgeToMissData) return {.is_too_early = true};
    return refuse_data(seen, is_ours ? "doesn't exist on the hub any more"
                                     : "exists neither on the hub nor there");
  }
  if (is_needed && seen.job_age < kAgeToUseWorkersData) return {.is_too_early = true};
  if (its_origin.empty()) return {};
  return refuse_data(seen, "is missing on the hub; the one there is another hub's, and is not ours",
                     Failure::AlreadyExists);
}

}  // namespace

DataNeeds data_needed_by(const jobs::Job& job, const Workload& workload,
                         std::span<const Kind* const> kinds) {
  const Json::Array specs = adapter_for(&job).pod_specs(job, workload);
  const std::vector<Reference> components = jobs::components_of(job);
  DataNeeds needs{data_references_of(specs), job.meta.created};
  std::erase_if(needs.references, [&](const DataReference& each) {
    // Every namespace has its own cluster's kube-root-ca.crt.
    return std::ranges::count(kinds, each.object.kind) == 0 ||
           each.object.name == "kube-root-ca.crt" ||
           std::ranges::count(components, each.object) > 0;
  });
  return needs;
}

DataDecision decide_data(const DataObservation& seen) {
  const std::string& its_origin = seen.theirs.at("metadata.labels")[label::kOrigin].str();
  if (seen.original.is_null()) return decide_without_original(seen, its_origin);
  if (is_cluster_bound(seen.original)) {
    if (seen.reference.optional || !seen.theirs.is_null()) return {};
    return refuse_data(seen, "doesn't exist there, and a service-account token is never copied");
  }
  // Only a headless one gives Pods their names, and the worker's own does that as well as ours.
  if (seen.reference.object.kind == &kinds::kService &&
      (seen.original.at("spec.clusterIP").str() != "None" ||
       (!seen.theirs.is_null() && its_origin != seen.origin)))
    return {};
  if (seen.theirs.is_null()) return create_data(seen);
  if (its_origin == seen.origin && seen.reference.object.kind == &kinds::kClaimTemplate &&
      contents_of(seen.theirs) != contents_of(seen.original)) {
    return refuse_data(seen,
                       "cannot be changed there, and earlier jobs keep one with other content. "
                       "Give the new one another name",
                       Failure::AlreadyExists);
  }
  if (its_origin == seen.origin) return share_data(seen, contents_of(seen.original));
  if (contents_of(seen.theirs) == contents_of(seen.original)) return {};
  return refuse_data(seen, "exists there with other content, and is not ours",
                     Failure::AlreadyExists);
}

}  // namespace kferry::remote
