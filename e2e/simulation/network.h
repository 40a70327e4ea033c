// The connections between daemons and API servers, and all that goes wrong with them.
#pragma once

#include <deque>
#include <list>

#include "common/kube/testing/fake_server.h"
#include "e2e/simulation/timeline.h"

namespace kferry::simulation {

using testing::FakeServer;

struct Outage {
  Duration until{};
  // Connections are refused and reset. Otherwise packets just vanish.
  bool loud = false;
};

// One cluster's API server.
struct FakeCluster {
  FakeCluster(Timeline& timeline, std::string its_name)
      : name(std::move(its_name)), server(timeline) {}
  bool is_hub() const { return name == "hub"; }

  const std::string name;
  FakeServer server;
  Outage down;       // For every daemon.
  Outage partition;  // For those of other clusters.
  // When its daemon last became the leader.
  Duration term_began{};
  int terms = 0;
  // When something last stood in the way of its own daemon.
  Duration troubled_until = Duration::min() / 2;
};

// Where a daemon runs. It outlasts the daemon's processes.
struct Machine {
  struct Contact {
    int whole_connections = 0;
    // The times without a connection whose watches were all open. The last may have no end yet.
    std::vector<std::pair<Duration, Duration>> gaps{{Duration{}, Duration::max()}};
  };

  std::string name;
  FakeCluster& home;
  Outage isolation;
  std::map<std::string, Contact> contacts;  // With other sites.
};

// A request that is not a GET.
struct Write {
  Machine& sender;
  FakeCluster& site;
  const kube::Request& request;
  Duration sent{};
};

// Chances in percent, for each request or event.
struct Noise {
  int64_t lost_request = 0;
  int64_t late_request = 0;
  int64_t lost_reply = 0;
  int64_t late_reply = 0;
  int64_t error = 0;
  int64_t conflict = 0;
  int64_t late_event = 0;
};

class Network {
 public:
  Network(Timeline& timeline, std::deque<FakeCluster>& sites)
      : timeline_(timeline), sites_(sites) {}

  std::unique_ptr<kube::Transport> connect(Machine& from, Process& process,
                                           const std::string& server);
  void publish(const FakeCluster& site, const FakeServer::Change& change);

  // Resets the watches that a loud outage has just cut.
  void reset_cut_watches();
  // Holds back the events of most watches of one kind.
  void stall(const FakeCluster& site, std::string_view collection, Duration time);
  // Ends some watches with 410, dropping what they had not delivered.
  void expire_watches(FakeCluster& site);

  // The write that a server is handling now, if any.
  const Write* landing() const { return landing_; }
  // No delayed request lands after this.
  Duration last_landing() const { return last_landing_; }

  // Between a site and the daemons of the machine.
  std::function<Noise(const Machine&, const FakeCluster&)> noise = [](const auto&... /*ends*/) {
    return Noise{};
  };
  std::function<void(const Write&)> on_send;
  // How long a write takes to arrive, if a fault decides that.
  std::function<std::optional<Duration>(const Write&)> delay_of = [](const Write& /*write*/) {
    return std::nullopt;
  };
  // After a write has changed something, and before the answer leaves.
  std::function<void(const Write&)> on_landed = [](const Write& /*write*/) {};

 private:
  class Connection;
  struct Line;
  struct Exchange;
  class Claim;
  using ExchangePtr = std::shared_ptr<Exchange>;

  Outage outage_of(const Exchange& exchange) const;
  Duration latency();
  void send(const ExchangePtr& exchange);
  void travel(const ExchangePtr& exchange, Duration time);
  void arrive(const ExchangePtr& exchange);
  Result<kube::Response> land(Exchange& exchange, bool after_rival);
  void open_watch(const ExchangePtr& exchange);
  void stream(const ExchangePtr& exchange, std::string piece);
  void end(const ExchangePtr& exchange, Result<kube::Response> response);
  void deliver_soon(const ExchangePtr& exchange, Duration delay);
  void deliver(const ExchangePtr& exchange);

  Timeline& timeline_;
  std::deque<FakeCluster>& sites_;
  std::map<std::string, std::list<ExchangePtr>, std::less<>> watches_;  // By collection.
  const Write* landing_ = nullptr;
  Duration last_landing_{};
};

}  // namespace kferry::simulation
