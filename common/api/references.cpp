#include "common/api/references.h"

#include <algorithm>
#include <array>

#include "common/api/names.h"
#include "common/base/path.h"
#include "common/base/text.h"

namespace kferry {
namespace {

// A place in a Pod's spec that names an object of a propagated kind.
struct DataUse {
  const Kind* kind;
  std::string_view path;
  std::string_view name_field = "name";
  bool always_optional = false;
};

// The first `*` is any list of containers, and the second of a volume's any driver.
constexpr auto kDataUses = std::to_array<DataUse>({
    {&kinds::kConfigMap, "volumes.*.configMap"},
    {&kinds::kConfigMap, "volumes.*.projected.sources.*.configMap"},
    {&kinds::kConfigMap, "*.*.env.*.valueFrom.configMapKeyRef"},
    {&kinds::kConfigMap, "*.*.envFrom.*.configMapRef"},
    {&kinds::kSecret, "volumes.*.*", "secretName"},
    {&kinds::kSecret, "volumes.*.projected.sources.*.secret"},
    {&kinds::kSecret, "volumes.*.*.secretRef"},
    {&kinds::kSecret, "volumes.*.csi.nodePublishSecretRef"},
    {&kinds::kSecret, "*.*.env.*.valueFrom.secretKeyRef"},
    {&kinds::kSecret, "*.*.envFrom.*.secretRef"},
    // A kubelet tries the pull without one that is missing.
    {.kind = &kinds::kSecret, .path = "imagePullSecrets.*", .always_optional = true},
    {&kinds::kService, "", "subdomain", true},
    {&kinds::kClaimTemplate, "resourceClaims.*", "resourceClaimTemplateName"},
});

}  // namespace

std::vector<Reference> references_of(const Json& pod_spec) {
  std::vector<Reference> references;
  std::string account = pod_spec["serviceAccountName"].str_or(pod_spec["serviceAccount"].str());
  if (!account.empty() && account != "default") {
    references.push_back({&kinds::kServiceAccount, std::move(account)});
  }
  for (const Json& volume : pod_spec["volumes"].items()) {
    const std::string& claim = volume.at("persistentVolumeClaim.claimName").str();
    if (!claim.empty()) references.push_back({&kinds::kPersistentVolumeClaim, claim});
  }
  return references;
}

std::vector<Reference> references_of(const Json& pod_spec, const Meta& workload) {
  const std::string created = fmt::format(",{},", workload.annotation(annotation::kCreates));
  std::vector<Reference> references = references_of(pod_spec);
  std::erase_if(references, [&](const Reference& each) {
    return created.contains(fmt::format(",{}/{},", each.kind->name, each.name));
  });
  return references;
}

std::vector<DataReference> data_references_of(std::span<const Json> pod_specs) {
  std::vector<DataReference> references;
  for (const Json& pod_spec : pod_specs) {
    for (const DataUse& use : kDataUses) {
      for (const Json* source : path::find_all(pod_spec, use.path)) {
        Reference object{use.kind, (*source)[use.name_field].str()};
        if (!is_dns_name(object.name)) continue;
        const bool optional = use.always_optional || (*source)["optional"].flag();
        const auto known = std::ranges::find(references, object, &DataReference::object);
        if (known == references.end()) {
          references.push_back({std::move(object), optional});
        } else if (!optional) {
          known->optional = false;
        }
      }
    }
  }
  return references;
}

}  // namespace kferry
