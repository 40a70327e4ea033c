// A job's field `suspend` is how its queue starts and stops it, and also how its user pauses it.
// The user's word is kept in an annotation, which holds the job out of its queue.
#include <ranges>

#include "common/api/names.h"
#include "common/webhook/rules.h"

namespace kferry::webhook {
namespace {

// The entry in `managedFields` of whoever has just changed the field, which takes it from all
// others.
const Json& writer_of(const Json& object, std::string_view path) {
  std::string field_set = "fieldsV1";
  for (const auto& step : std::views::split(path, '.'))
    field_set += fmt::format(".f:{}", std::string_view(step));
  for (const Json& entry : object.at("metadata.managedFields").items()) {
    if (entry.at(field_set).is_object()) return entry;
  }
  static const Json kNobody;
  return kNobody;
}

bool applies_a_manifest(const Json& writer) {
  return writer["operation"].str() == "Apply" || writer["manager"].str() == "helm" ||
         writer
             .at("fieldsV1.f:metadata.f:annotations")
                 ["f:kubectl.kubernetes.io/last-applied-configuration"]
             .is_object();
}

bool is_a_queue(const Json& writer) {
  return writer["manager"].str() == "kferry" || writer["manager"].str() == "kueue";
}

}  // namespace

void note_created_suspended(Json& object, const jobs::Adapter& adapter) {
  if (!object.at("metadata.labels")[label::kOrigin].empty()) return;
  const bool is_suspended = object.at(adapter.suspend_path()).flag();
  object.edit_at("metadata.annotations").edit(annotation::kCreatedSuspended) =
      is_suspended ? "true" : "false";
}

void review_suspension(Json& object, const jobs::Job& before, const Workload* workload) {
  const std::string_view path = before.adapter->suspend_path();
  const bool is_suspended = object.at(path).flag();
  if (is_suspended != before.started || before.outcome || before.meta.deleting ||
      !before.meta.label(label::kOrigin).empty())
    return;
  const bool may_run = workload != nullptr && workload->status.admitted() &&
                       workload->status.reserved() && !workload->status.evicted();
  const Json writer = writer_of(object, path);
  if (!is_suspended) {
    // Anybody else's write would start it without its flavor and its gates.
    const bool is_a_start = is_a_queue(writer) ||
                            before.managed_by != jobs::ManagedBy::ThisCluster ||
                            before.adapter->decode(object).pod_sets_injected;
    if (may_run && before.on_hold.empty() && is_a_start) return;
    // It is for the queue to start it.
    object.edit_at(path) = true;
    object.edit_at("metadata.annotations").erase(annotation::kPaused);
    if (applies_a_manifest(writer))
      object.edit_at("metadata.annotations").edit(annotation::kCreatedSuspended) = "false";
  } else if (before.meta.annotation(annotation::kCreatedSuspended) != "false" &&
             applies_a_manifest(writer)) {
    object.edit_at(path) = false;
  } else if (may_run || !is_a_queue(writer)) {
    object.edit_at("metadata.annotations").edit(annotation::kPaused) = "true";
  }
}

}  // namespace kferry::webhook
