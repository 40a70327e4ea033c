// Who is asking. The API server has authenticated the user, and names them in headers. Those count
// only on a connection with the API server's own client certificate.
#pragma once

#include "common/aggregated/api.h"

namespace kferry::aggregated {

struct FrontProxy {
  // The ConfigMap in which the API server publishes all this.
  static inline const Key kPublishedIn{"kube-system", "extension-apiserver-authentication"};

  std::string authorities;
  std::vector<std::string> allowed_names;  // If empty, any that the authorities vouch for.
  std::vector<std::string> user_headers;
  std::vector<std::string> uid_headers;
  std::vector<std::string> group_headers;
  std::vector<std::string> extra_prefixes;

  static FrontProxy decode(const Json& config_map);
  std::optional<User> authenticate(const serve::HttpRequest& request) const;
  // Whatever sent the headers.
  std::optional<User> user_named_in(const serve::HttpRequest& request) const;
};

}  // namespace kferry::aggregated
