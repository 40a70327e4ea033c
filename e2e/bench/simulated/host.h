// A shipped daemon on simulated time, with a faultless network to the servers.
#pragma once

#include <list>
#include <random>
#include <set>

#include "common/daemon/replica.h"
#include "e2e/bench/simulated/server.h"
#include "e2e/bench/simulated/timeline.h"

namespace kferry::bench {

// By the names of their clusters, which are also their addresses.
using Servers = std::map<std::string, Server>;

enum class Purpose {
  // All that a daemon does is there, and the manager's account is kept.
  Cost,
  // Months pass. Leases, probes and the renewal of watches are left out, and latencies vary, so
  // that a race between workers has no constant winner.
  Replay
};

class Host final : public kube::Loop {
 public:
  // The manager on "hub", and the agent elsewhere.
  Host(Timeline& timeline, Servers& servers, const std::string& cluster, Purpose purpose);
  ~Host() override;

  Now now() const override { return timeline_.now(); }
  kube::Handle after(Duration delay, std::function<void()> callback) override;
  std::unique_ptr<kube::Transport> connect(kube::Credentials credentials) override;

  // Puts a Job that is being created through the daemon's webhook.
  void admit(Json& job);
  // Null until its caches are complete.
  core::Controllers* core() const { return replica_->core(); }
  const Config& config() const { return config_; }
  // As after a crash: what was on its way is lost.
  void restart();
  // Its exchanges with that server fail, until the link is restored.
  void cut_link(const Server& server);
  void restore_link(const Server& server) { cut_.erase(&server); }
  // Without Leases.
  int64_t writes() const { return writes_; }

 private:
  class Connection;
  class Exchange;

  // Runs it inside Asio's loop, as the shipped code is, and charges the manager for it.
  void enter(std::function<void()> callback);
  Duration one_way();

  Timeline& timeline_;
  Servers& servers_;
  std::string cluster_;
  bool is_manager_;
  Purpose purpose_;
  std::minstd_rand jitter_;
  int64_t writes_ = 0;
  std::set<const Server*> cut_;
  std::map<const Server*, std::list<Exchange*>> exchanges_;
  daemon::Program program_;
  Config config_;
  std::optional<daemon::Replica> replica_;
};

}  // namespace kferry::bench
