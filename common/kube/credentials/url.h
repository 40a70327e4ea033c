// The addresses of API servers and of the objects in them.
#pragma once

#include <string>
#include <string_view>

#include "common/api/meta.h"

namespace kferry::kube {

struct ServerUrl {
  std::string scheme;
  std::string host;  // An IPv6 address keeps its brackets.
  std::string port;
  std::string prefix;

  static Result<ServerUrl> parse(const std::string& text);
  std::string authority() const { return host + ":" + port; }
  std::string text() const { return scheme + "://" + authority() + prefix; }
};

// A kubeconfig's proxy-url, as libcurl must be given it to do what kubectl does.
Result<std::string> parse_proxy_url(const std::string& text);

// Percent-encodes everything but letters, digits and "-._~".
std::string url_escape(std::string_view text);
std::string url_unescape(std::string_view text);

// The collection's path if the key has no name.
std::string path_of(const Kind& kind, const Key& key);

}  // namespace kferry::kube
