// The kubelet's /containerLogs, for the API server to call.
#pragma once

#include <functional>
#include <memory>

#include "common/serve/http_server.h"
#include "e2e/sandbox/node/kubelet.h"

namespace kferry::node {

// Both are null if no node runs such a Pod.
using FindPod = std::function<std::pair<const Object*, const PodHistory*>(const Key&)>;

class LogServer {
 public:
  // It listens on loopback.
  LogServer(kube::Loop& loop, FindPod find);
  ~LogServer();

  uint16_t port() const { return listener_->port(); }

 private:
  std::unique_ptr<serve::StreamServer> streams_;
  std::unique_ptr<serve::HttpServer> listener_;
};

}  // namespace kferry::node
