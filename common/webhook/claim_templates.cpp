// Keeps a ResourceClaimTemplate from giving an admitted job's next Pods more than was charged.
#include "common/webhook/rules.h"

namespace kferry::webhook {
namespace {

// The first resource of which the Pods would get more.
std::optional<std::string> undercharged(const DeviceCounts& claimed,
                                        const PodSetAssignment& assignment,
                                        const StringMap& mapped) {
  const auto is_charged = [&](const auto& each) { return assignment.usage.contains(each.second); };
  if (std::ranges::none_of(mapped, is_charged)) return {};
  Resources due;
  for (const auto& [name, count] : claimed)
    due[mapped.contains(name) ? mapped.at(name) : name] +=
        Quantity::units(count).times(assignment.count);
  for (const auto& [resource, amount] : due) {
    if (amount > amount_of(assignment.usage, resource)) return resource;
  }
  return {};
}

}  // namespace

Result<void> check_claim_template(const Review& review, std::span<const Workload* const> workloads,
                                  const scheduler::Listers& listers) {
  const ClaimTemplate made = ClaimTemplate::decode(review.object);
  const std::string& name = made.meta.key.name;
  for (const Workload* workload : workloads) {
    if (!listers.device_resources || !workload->status.reserved() ||
        !may_name_claim_template(workload->spec.text))
      continue;
    const Json spec = workload->spec.document();
    for (const Json& pod_set : spec["podSets"].items()) {
      const PodSetAssignment* assignment =
          workload->status.admission->find(pod_set["name"].str_or("main"));
      bool names_it = false;
      const auto find = [&](const std::string& named) {
        names_it = names_it || named == name;
        return named == name ? made
                             : listers.templates_of(*workload)(named).value_or(ClaimTemplate{});
      };
      const Result<DeviceCounts> claimed = claimed_devices(pod_set.at("template.spec"), find);
      if (!names_it || assignment == nullptr) continue;
      const std::optional<std::string> resource =
          claimed ? undercharged(*claimed, *assignment, *listers.device_resources) : "devices";
      if (!resource) continue;
      return invalid(
          "Workload {} runs with a template named {}, and was not charged for the {} that "
          "this one claims. Give it another name",
          workload->meta.key.name, name, *resource);
    }
  }
  return {};
}

}  // namespace kferry::webhook
