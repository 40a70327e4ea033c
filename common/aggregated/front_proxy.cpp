#include "common/aggregated/front_proxy.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/kube/credentials/url.h"
#include "common/serve/certificates.h"

namespace kferry::aggregated {

FrontProxy FrontProxy::decode(const Json& config_map) {
  const Json& data = config_map["data"];
  const auto list = [&](std::string_view key) {
    return Json::parse(data[fmt::format("requestheader-{}", key)].str()).value_or(Json());
  };
  const auto headers = [&](std::string_view key) {
    return list(key).map_items([](const Json& name) { return lowercase(name.str()); });
  };
  return {.authorities = data["requestheader-client-ca-file"].str(),
          .allowed_names = list("allowed-names").strings(),
          .user_headers = headers("username-headers"),
          .uid_headers = headers("uid-headers"),
          .group_headers = headers("group-headers"),
          .extra_prefixes = headers("extra-headers-prefix")};
}

std::optional<User> FrontProxy::authenticate(const serve::HttpRequest& request) const {
  const std::optional<std::string> name =
      serve::verified_client_name(request.certificates, authorities);
  if (!name || (!allowed_names.empty() && std::ranges::count(allowed_names, *name) == 0)) return {};
  return user_named_in(request);
}

std::optional<User> FrontProxy::user_named_in(const serve::HttpRequest& request) const {
  const auto first_of = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (!request.header(name).empty()) return std::string(request.header(name));
    }
    return std::string();
  };
  User user{.name = first_of(user_headers), .uid = first_of(uid_headers)};
  if (user.name.empty()) return {};
  for (const auto& [name, value] : request.headers) {
    if (std::ranges::count(group_headers, name) > 0) user.groups.push_back(value);
    for (const std::string& prefix : extra_prefixes) {
      if (name.starts_with(prefix))
        user.extra.edit(kube::url_unescape(name.substr(prefix.size()))).push(value);
    }
  }
  return user;
}

}  // namespace kferry::aggregated
