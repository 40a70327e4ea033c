// Keeps other web pages, and other users of the machine, from driving the console.
#pragma once

#include "common/serve/http_server.h"

namespace kferry::kubectl::console {

// 256 random bits, in hexadecimal.
Result<std::string> new_secret();

struct Guard {
  uint16_t port = 0;
  // It travels in a header. A cookie would also go to every other port of this machine.
  std::string secret;

  // Why the request is refused, if it is. The page's own files need no secret.
  std::optional<serve::HttpResponse> refusal(const serve::HttpRequest& request) const;
};

// The content policy and its like, which every answer has.
const kube::Headers& protective_headers();

}  // namespace kferry::kubectl::console
