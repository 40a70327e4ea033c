// Serves the connections that an HttpServer hands over, with coroutines, which may take as long as
// they like. Its loop may run on another thread than that server's.
#pragma once

#include "common/kube/loop/connection.h"
#include "common/serve/http_server.h"

namespace kferry::serve {

class StreamServer {
 public:
  // One that gives nothing has written its own answer, and the connection is then closed. It does
  // not get a request's body.
  using Handler =
      std::function<kube::Task<std::optional<HttpResponse>>(const HttpRequest*, kube::Connection*)>;
  struct Shared;

  StreamServer(kube::Loop& loop, Handler handler);
  // Cancels the handlers, and runs the loop until they have ended. No other thread may be running
  // it.
  ~StreamServer();

  const std::shared_ptr<Shared> shared;
};

}  // namespace kferry::serve
