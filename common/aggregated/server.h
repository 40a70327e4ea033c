// A daemon's aggregated API. It shares the webhook's port and certificate, so that no firewall
// needs another rule, and has a thread of its own, so that no caller delays a job.
#pragma once

#include <thread>

#include "common/aggregated/front_proxy.h"
#include "common/serve/stream_server.h"

namespace kferry::aggregated {

class Server {
 public:
  explicit Server(kube::Credentials credentials) : cluster_(loop_, std::move(credentials)) {}
  ~Server();

  // All that a group does, it does on this loop.
  kube::Loop& loop() { return loop_; }
  // Only before start().
  void add(std::unique_ptr<Group> group) { groups_.push_back(std::move(group)); }
  void start(serve::HttpServer& listener);

 private:
  static constexpr Duration kFrontProxyTtl = 10s;

  Task<std::optional<serve::HttpResponse>> answer(const serve::HttpRequest* request,
                                                  kube::Connection* connection);
  Task<Json> route(const serve::HttpRequest* request, kube::Connection* connection,
                   bool* is_authenticated);
  Task<User> authenticate(const serve::HttpRequest* request);

  kube::Loop loop_;
  kube::Client cluster_;
  std::vector<std::unique_ptr<Group>> groups_;
  std::optional<FrontProxy> front_proxy_;
  SteadyTime front_proxy_read_at_;
  serve::StreamServer streams_{loop_, std::bind_front(&Server::answer, this)};
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace kferry::aggregated
