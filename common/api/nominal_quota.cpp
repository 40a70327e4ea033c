#include "common/api/nominal_quota.h"

#include "common/api/names.h"

namespace kferry {
namespace {

Json encode_group(const ResourceGroup& group) {
  Json flavors;
  for (const FlavorQuotas& flavor : group.flavors) {
    Json resources;
    for (const std::string& name : group.covered) {
      const auto& [nominal, borrowing, lending] = flavor.resources.at(name);
      Json json = Json::object({{"name", name}, {"nominalQuota", nominal.format(name)}});
      if (borrowing) json.edit("borrowingLimit") = borrowing->format(name);
      if (lending) json.edit("lendingLimit") = lending->format(name);
      resources.push(std::move(json));
    }
    flavors.push(Json::object({{"name", flavor.flavor}, {"resources", std::move(resources)}}));
  }
  return Json::object(
      {{"coveredResources", Json::of(group.covered)}, {"flavors", std::move(flavors)}});
}

void set_nominal(Quota& quota, const std::string& resource, Quantity nominal, Json& notes,
                 const std::string& note) {
  const Result<Quantity> noted = Quantity::from_json(notes[note]);
  if (noted && quota.lending_limit == quota.nominal) quota.lending_limit = *noted;
  notes.erase(note);
  quota.nominal = nominal;
  if (quota.lending_limit <= nominal) return;
  notes.edit(note) = quota.lending_limit->format(resource);
  quota.lending_limit = nominal;
}

}  // namespace

Json with_nominal_quotas(const ClusterQueue& queue, const NominalQuota& amount) {
  std::vector<ResourceGroup> groups = queue.spec.groups;
  Json notes = Json::parse(queue.meta.annotation(annotation::kLendingLimits)).value_or(Json());
  for (ResourceGroup& group : groups) {
    for (auto& [flavor, quotas] : group.flavors) {
      for (auto& [resource, quota] : quotas) {
        set_nominal(quota, resource, std::min(amount(group, flavor, resource), Quantity::largest()),
                    notes,
                    group.flavors.size() == 1 ? resource : fmt::format("{}:{}", flavor, resource));
      }
    }
  }
  Json changes;
  if (groups == queue.spec.groups) return changes;
  for (const ResourceGroup& group : groups)
    changes.edit_at("spec.resourceGroups").push(encode_group(group));
  changes.edit_at("metadata.annotations").edit(annotation::kLendingLimits) =
      notes.empty() ? Json() : Json(notes.dump());
  return changes;
}

}  // namespace kferry
