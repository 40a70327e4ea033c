#include "common/api/references.h"

namespace kferry {

std::vector<Reference> references_of(const Json& pod_spec) {
  std::vector<Reference> references;
  std::string account = pod_spec["serviceAccountName"].str();
  if (account.empty()) account = pod_spec["serviceAccount"].str();
  if (!account.empty() && account != "default") {
    references.push_back({&kinds::kServiceAccount, std::move(account)});
  }
  for (const Json& volume : pod_spec["volumes"].items()) {
    const std::string& claim = volume.at("persistentVolumeClaim.claimName").str();
    if (!claim.empty()) references.push_back({&kinds::kPersistentVolumeClaim, claim});
  }
  return references;
}

}  // namespace kferry
