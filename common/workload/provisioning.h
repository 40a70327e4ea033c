// Answers the admission checks of the controller kueue.x-k8s.io/provisioning-request.
#pragma once

#include "common/api/provisioning.h"
#include "common/scheduler/listers.h"
#include "common/workload/draft.h"

namespace kferry::workload {

struct Provisioning {
  // Null if there is none of that name.
  std::function<const ProvisioningConfig*(std::string_view)> find_config;
  // Those that the Workload owns.
  std::vector<const ProvisioningObject*> requests;
  std::vector<const ProvisioningObject*> templates;
  std::string refusal;  // Of the last attempt to create one of these.
};

// Sets the states of the checks. The plan creates and deletes requests, and holds only if the draft
// is left as it was.
Plan provision(Draft& draft, const Provisioning& seen, const scheduler::Listers& listers);

}  // namespace kferry::workload
