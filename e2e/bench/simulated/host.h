// A shipped daemon on simulated time, with a faultless network to the servers.
#pragma once

#include "common/daemon/replica.h"
#include "e2e/bench/simulated/server.h"
#include "e2e/bench/simulated/timeline.h"

namespace kferry::bench {

// By the names of their clusters, which are also their addresses.
using Servers = std::map<std::string, Server>;

class Host final : public kube::Loop {
 public:
  // The manager on "hub", and the agent elsewhere.
  Host(Timeline& timeline, Servers& servers, const std::string& cluster);
  ~Host() override;

  Now now() const override { return timeline_.now(); }
  kube::Handle after(Duration delay, std::function<void()> callback) override;
  std::unique_ptr<kube::Transport> connect(kube::Credentials credentials) override;

  // Puts a Job that is being created through the daemon's webhook.
  void admit(Json& job);
  // Without Leases.
  int64_t writes() const { return writes_; }

 private:
  class Connection;
  class Exchange;

  // Runs it inside Asio's loop, as the shipped code is, and charges the manager for it.
  void enter(std::function<void()> callback);

  Timeline& timeline_;
  Servers& servers_;
  bool is_manager_;
  int64_t writes_ = 0;
  daemon::Program program_;
  Config config_;
  std::optional<daemon::Replica> replica_;
};

}  // namespace kferry::bench
