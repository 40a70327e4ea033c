#include "common/jobs/edits.h"

#include "common/api/difference.h"
#include "common/api/names.h"
#include "common/api/stored_data.h"
#include "common/jobs/pod_owner.h"

namespace kferry::jobs {
namespace {

constexpr std::string_view kLabelsPrefix = "labels/";
constexpr std::string_view kAnnotationsPrefix = "annotations/";

bool is_users_key(std::string_view key) {
  return !key.starts_with("kueue.x-k8s.io/") && !key.starts_with("kferry.io/") &&
         key != "kubectl.kubernetes.io/last-applied-configuration";
}

Json fields_of(const Job& job) {
  Json fields = job.adapter->editable_fields(job);
  for (const auto& [prefix, entries] :
       {std::pair{kLabelsPrefix, &job.meta.labels}, {kAnnotationsPrefix, &job.meta.annotations}}) {
    for (const auto& [key, value] : *entries) {
      if (is_users_key(key)) fields.edit(fmt::format("{}{}", prefix, key)) = value;
    }
  }
  if (const std::string_view topology = job.meta.annotation(annotation::kExclusiveTopology);
      !topology.empty())
    fields.edit(fmt::format("{}{}", kAnnotationsPrefix, kOperatorsExclusiveTopology)) = topology;
  return fields;
}

Json record_of(const Json& fields) {
  constexpr size_t kDigits = 8;
  Json record = new_versioned();
  record.edit("fields") = Json::object();
  for (const auto& [name, value] : fields.members()) {
    if (!value.is_null())
      record.edit("fields").edit(name) = sha1_hex(value.dump()).substr(0, kDigits);
  }
  return record;
}

// For a successor without a record, as Kueue makes them. Its admission may have changed its Pods,
// so it is given only what differs among the other fields.
Json differing_fields(const Json& fields, const Job& successor) {
  const Json theirs = fields_of(successor);
  Json differing;
  for (const auto& [name, value] : fields.members()) {
    const bool is_its_size = name == "spec.parallelism" || name == "spec.completions";
    const bool is_of_its_pods = name.starts_with("image/") || name == "spec.tolerations" ||
                                (is_its_size && !successor.elastic);
    if (!is_of_its_pods && !value.is_null() && value != theirs[name]) differing.edit(name) = value;
  }
  return differing;
}

}  // namespace

const std::string& record_of_fields(const Job& original) {
  if (original.fields_record.empty())
    original.fields_record = record_of(fields_of(original)).dump();
  return original.fields_record;
}

std::optional<Action> pass_on_edits(const Job& original, const Job& successor) {
  if (successor.outcome || successor.meta.deleting || original.adapter->traits.is_external())
    return {};
  const std::string& record = record_of_fields(original);
  if (successor.meta.annotation(annotation::kPassedOn) == record) return {};
  const Json fields = fields_of(original);
  const Json stored = parse_versioned(successor.meta.annotation(annotation::kPassedOn));
  const Json edited = stored.is_null() ? differing_fields(fields, successor)
                                       : merge_diff(stored["fields"], record_of(fields)["fields"]);
  if (edited.empty()) return {};

  const Json before = Json::object({{"spec", successor.document()["spec"]}});
  Json after = before;
  Json metadata;
  for (const auto& [name, unused] : edited.members()) {
    if (name.starts_with(kLabelsPrefix) || name.starts_with(kAnnotationsPrefix)) {
      const size_t slash = name.find('/');
      metadata.edit(name.substr(0, slash)).edit(name.substr(slash + 1)) = fields[name];
    } else {
      successor.adapter->set_field(original, after, name, fields[name]);
    }
  }
  metadata.edit("annotations").edit(annotation::kPassedOn) = record;
  Json changes = merge_diff(before, after);
  changes.edit("metadata") = std::move(metadata);
  return patch(successor.kind(), successor.meta, std::move(changes), kPassOnEdit);
}

std::optional<std::string> first_fixed_field_edited(const Job& before, const Job& after) {
  const Adapter& adapter = *before.adapter;
  Json reachable = Json::object({{"spec", adapter.copy_spec(before, {})}});
  const Json fields = adapter.editable_fields(after);
  const Json edited = merge_diff(adapter.editable_fields(before), fields);
  for (const auto& [name, unused] : edited.members())
    adapter.set_field(before, reachable, name, fields[name]);
  return first_difference(reachable["spec"], adapter.copy_spec(after, {}), "spec");
}

}  // namespace kferry::jobs
