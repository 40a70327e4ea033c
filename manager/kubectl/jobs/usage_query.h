// Asks the manager what has been used.
#pragma once

#include "manager/kubectl/cli/server.h"

namespace kferry::kubectl {

struct UsageQuery {
  std::string since = "30d";
  std::string until;
  std::string by = "namespace";
  std::string ns;  // Empty for all that the caller may see.
};

// Whoever may not see all namespaces must have rights in `own_namespace`, and gets those others in
// which they have the same.
Result<Json> query_usage(Server& hub, const std::string& own_namespace, const UsageQuery& query);

}  // namespace kferry::kubectl
