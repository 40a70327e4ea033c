// Answers GET /metrics, to those whom the API server lets read that path.
#pragma once

#include <future>

#include "common/metrics/page.h"
#include "common/serve/gatekeeper.h"

namespace kferry::metrics {

class Endpoint {
 public:
  Endpoint(kube::Loop& loop, kube::Credentials credentials, Source& source);

  // An HttpServer's handler.
  std::optional<serve::HttpResponse> answer(const serve::HttpRequest& request);

 private:
  serve::Gatekeeper gatekeeper_;
  Source& source_;
  // Printing takes many times longer than collecting, and so is kept off the loop. The text goes to
  // the first scrape that asks once it is ready, and the others begin anew.
  std::future<std::string> text_;
};

}  // namespace kferry::metrics
