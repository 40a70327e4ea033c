// Answers the page's requests. Nothing here waits, so the server's thread is always free.
#pragma once

#include "manager/kubectl/console/call_pool.h"
#include "manager/kubectl/console/guard.h"
#include "manager/kubectl/console/hub_watcher.h"
#include "manager/kubectl/console/log_feeds.h"

namespace kferry::kubectl::console {

class Routes {
 public:
  Routes(const Options& options, const Guard& guard, HubWatcher& watcher)
      : guard_(guard), watcher_(watcher), calls_(options), logs_(options) {}

  // An HttpServer's handler.
  std::optional<serve::HttpResponse> handle(const serve::HttpRequest& request);

 private:
  std::optional<serve::HttpResponse> begin(const serve::HttpRequest& request);

  const Guard& guard_;
  HubWatcher& watcher_;
  CallPool calls_;
  LogFeeds logs_;
};

}  // namespace kferry::kubectl::console
