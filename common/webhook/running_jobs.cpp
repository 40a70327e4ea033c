// The pod templates of a custom job may be edited while it runs, and its operator then makes Pods
// from them. Those must still be what was charged, and go where the admission says.
#include "common/scheduler/demand.h"
#include "common/webhook/rules.h"
#include "common/workload/job_workload.h"

namespace kferry::webhook {
namespace {

Result<void> check_requests(const jobs::Job& job, const Json& before, const Json& after,
                            const scheduler::Listers& listers) {
  const auto requests_of = [&](const Json& pod_set) {
    return scheduler::pod_requests(pod_set.at("template.spec"), job.meta.key.ns, listers)
        .value_or(Resources());
  };
  const Resources had = requests_of(before);
  const auto has_grown = [&](const auto& each) { return each.second > amount_of(had, each.first); };
  if (std::ranges::none_of(requests_of(after), has_grown) &&
      before.at("template.spec.resourceClaims") == after.at("template.spec.resourceClaims"))
    return {};
  return invalid(
      "the Pods of {} cannot ask for more while the {} runs on its quota. Set {} to true, edit it, "
      "and set that back",
      after["name"].str(), job.kind().name, job.adapter->suspend_path());
}

}  // namespace

Result<void> keep_to_admission(Json& object, const jobs::Job& before, const jobs::Job& after,
                               const Workload* workload, const scheduler::Listers& listers) {
  const jobs::Adapter& adapter = *before.adapter;
  if (adapter.traits.description == nullptr || !adapter.traits.is_suspendable() ||
      !before.started || !after.started || !before.pod_sets_injected || after.outcome ||
      after.meta.deleting || workload == nullptr || !workload->status.admission ||
      !std::ranges::equal(before.pod_sets, after.pod_sets, {}, &PodSet::name, &PodSet::name))
    return {};
  // It is about to be stopped, and queued again as it is now.
  if (!workload->is_elastic() &&
      jobs::counts_of(before.pod_sets) != jobs::counts_of(after.pod_sets))
    return {};
  const Json had = adapter.pod_sets(before);
  const Json has = adapter.pod_sets(after);
  bool is_edited = false;
  for (size_t i = 0; i < had.items().size(); ++i) {
    if (had.item(i)["template"] == has.item(i)["template"]) continue;
    TRY(check_requests(after, had.item(i), has.item(i), listers));
    is_edited = true;
  }
  // Applying its manifest again replaces whole lists, without what its start had added to them.
  const auto placements = is_edited ? workload::placements_of(*workload, listers) : std::nullopt;
  if (!placements) return {};
  const Action start = TRY(adapter.start(after, *placements));
  if (!start.body["spec"].empty()) merge_patch(object.edit("spec"), start.body["spec"]);
  return {};
}

}  // namespace kferry::webhook
