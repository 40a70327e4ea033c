#include "e2e/bench/simulated/host.h"

#include <stdexcept>
#include <utility>

#include "common/webhook/webhook.h"
#include "e2e/bench/simulated/account.h"
#include "manager/controllers/manager.h"
#include "worker-agent/agent.h"

namespace kferry::bench {
namespace {

constexpr Duration kOneWay = 2ms;

daemon::Program program_of(bool is_manager) {
  return {.name = is_manager ? "kferry-manager" : "kferry-worker-agent",
          .extend = [is_manager](kube::Cluster& cluster, core::Controllers& core,
                                 const Config& config) -> std::shared_ptr<void> {
            if (!is_manager) return agent::start(cluster, core, config);
            return std::make_shared<manager::Manager>(cluster, core, config);
          }};
}

}  // namespace

class Host::Exchange final : public kube::Pending {
 public:
  Exchange(Host& host, Server& server, kube::Request request, kube::Receiver receiver)
      : host_(host),
        receiver_(std::move(receiver)),
        next_(host.timeline_.after(host.one_way(),
                                   [this, &server, request = std::move(request)] {
                                     if (host_.cut_.contains(&server)) return fail();
                                     receiver_.on_data ? watch(server, request.path)
                                                       : end(kOneWay, server.handle(request));
                                   })),
        others_(host.exchanges_[&server]),
        place_(others_.insert(others_.end(), this)) {}

  ~Exchange() override { others_.erase(place_); }

  void fail() {
    undelivered_.reset();
    delivery_.reset();
    end(kOneWay, std::unexpected(Error{Failure::OutcomeUnknown, "the connection was reset"}));
  }

 private:
  void end(Duration delay, Result<kube::Response> response) {
    next_ = host_.after(delay, [this, response = std::move(response)]() mutable {
      const auto on_done = std::move(receiver_.on_done);
      on_done(std::move(response));
    });
  }

  void watch(Server& server, const std::string& path) {
    undelivered_ = std::make_shared<std::string>();
    deliver_soon();
    server.watch(path, [this, weak = std::weak_ptr(undelivered_)](std::string_view lines) {
      if (weak.expired()) return false;
      *undelivered_ += lines;
      if (!lines.empty()) deliver_soon();
      return true;
    });
    if (host_.purpose_ == Purpose::Replay) return;
    end(parse_integer(Server::Target(path).option("timeoutSeconds")).value_or(0) * 1s,
        kube::Response{200});
  }

  void deliver_soon() {
    if (delivery_) return;
    delivery_ = host_.after(kOneWay, [this] {
      delivery_.reset();
      std::string lines;
      lines.swap(*undelivered_);
      const auto on_data = receiver_.on_data;
      on_data(lines);
    });
  }

  Host& host_;
  kube::Receiver receiver_;
  kube::Handle next_;
  std::list<Exchange*>& others_;
  std::list<Exchange*>::iterator place_;
  std::shared_ptr<std::string> undelivered_;
  kube::Handle delivery_;
};

class Host::Connection final : public kube::Transport {
 public:
  Connection(Host& host, Server& server) : host_(host), server_(server) {}

  kube::Handle send(kube::Request request, kube::Receiver receiver) override {
    if (request.method != "GET" && !request.path.contains("/leases")) ++host_.writes_;
    return std::make_unique<Exchange>(host_, server_, std::move(request), std::move(receiver));
  }

  void renew(kube::ConnectionPool /*pool*/) override {}
  bool can_fall_silent() const override { return host_.purpose_ == Purpose::Cost; }

 private:
  Host& host_;
  Server& server_;
};

Host::Host(Timeline& timeline, Servers& servers, const std::string& cluster, Purpose purpose)
    : timeline_(timeline),
      servers_(servers),
      cluster_(cluster),
      is_manager_(cluster == "hub"),
      purpose_(purpose),
      jitter_(servers.size()),
      program_(program_of(is_manager_)),
      config_(parse_config("").value().config) {
  config_.own_namespace = "kueue-system";
  if (purpose == Purpose::Replay) {
    config_.election.enabled = false;
    config_.sweep_interval = {};
    // There are no Pods.
    config_.pods_ready.enabled = false;
  }
  restart();
}

void Host::restart() {
  enter([&] {
    replica_.emplace(program_, *this, config_, kube::Credentials{.server = "https://" + cluster_},
                     cluster_);
  });
}

void Host::cut_link(const Server& server) {
  cut_.insert(&server);
  for (Exchange* each : exchanges_[&server]) each->fail();
}

Duration Host::one_way() {
  return kOneWay + (purpose_ == Purpose::Replay ? static_cast<int64_t>(jitter_() % 4) * 1ms : 0ms);
}

Host::~Host() = default;

kube::Handle Host::after(Duration delay, std::function<void()> callback) {
  return timeline_.after(
      delay, [this, callback = std::move(callback)]() mutable { enter(std::move(callback)); });
}

std::unique_ptr<kube::Transport> Host::connect(kube::Credentials credentials) {
  const std::string cluster = credentials.server.substr(std::string_view("https://").size());
  return std::make_unique<Connection>(*this, servers_.at(cluster.substr(0, cluster.find(':'))));
}

void Host::enter(std::function<void()> callback) {
  std::optional<Account::Charge> charge;
  if (is_manager_ && purpose_ == Purpose::Cost) charge.emplace();
  const kube::Handle turn = Loop::after({}, std::move(callback));
  poll();
}

void Host::admit(Json& job) {
  core::Controllers* webhook = replica_->core();
  const std::string text = job.dump();
  std::optional<Result<Json>> answer;
  enter([&] {
    const Json none;
    answer = webhook->mutate(
        {"batch/v1", "Job", key_of(job).ns, Json::parse_own(text), none, webhook::kWaitForQueue});
  });
  if (!answer || !*answer) throw std::runtime_error("a webhook has not accepted " + text);
  // A copy, so that the manager is not charged for what the server keeps.
  job = Json(**answer);
}

}  // namespace kferry::bench
