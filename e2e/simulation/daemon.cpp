#include "e2e/simulation/daemon.h"

#include <algorithm>

#include "manager/controllers/manager.h"
#include "worker-agent/agent.h"

namespace kferry::simulation {
namespace {

daemon::Program program_for(const Timeline& timeline, FakeCluster& site) {
  return {.name = site.is_hub() ? "kferry-manager" : "kferry-worker-agent",
          .extend = [&timeline, &site](kube::Cluster& cluster, core::Controllers& core,
                                       const Config& config) -> std::shared_ptr<void> {
            site.term_began = timeline.elapsed();
            ++site.terms;
            if (!site.is_hub()) return agent::start(cluster, core, config);
            return std::make_shared<manager::Manager>(cluster, core, config);
          }};
}

}  // namespace

Daemon::Daemon(Timeline& timeline, Network& network, FakeCluster& home, std::string name,
               Config config)
    : machine{std::move(name), home},
      timeline_(timeline),
      network_(network),
      program_(program_for(timeline, home)),
      config_(std::move(config)) {}

Daemon::~Daemon() = default;

void Daemon::start() {
  timeline_.say("{} starts", machine.name);
  process_ = std::make_unique<Process>(timeline_, machine.name,
                                       [this](Process& process, const std::string& server) {
                                         return network_.connect(machine, process, server);
                                       });
  replica_ = std::make_unique<daemon::Replica>(
      program_, *process_, config_, kube::Credentials{.server = "https://" + machine.home.name},
      fmt::format("{}-{}", machine.name, incarnation_));
}

void Daemon::kill(Duration down_for) {
  replica_.reset();
  process_.reset();
  const bool moves = timeline_.random.percent(25);
  if (moves) ++incarnation_;
  const Duration back = down_for + (moves ? config_.election.lease_duration : Duration{});
  machine.home.troubled_until = std::max(machine.home.troubled_until, timeline_.elapsed() + back);
  next_ = timeline_.after(down_for, [this] { start(); });
}

void Daemon::terminate(Duration down_for) {
  if (!runs()) return;
  next_ = process_->after({}, [this, down_for] {
    replica_->hand_over(
        [this, down_for] { next_ = timeline_.after({}, [this, down_for] { kill(down_for); }); });
  });
}

void Daemon::freeze(Duration time) {
  if (runs()) process_->frozen_until = timeline_.elapsed() + time;
}

core::Controllers* Daemon::webhook() const {
  const Duration now = timeline_.elapsed();
  const bool answers = runs() && process_->frozen_until <= now && machine.isolation.until <= now;
  return answers ? replica_->core() : nullptr;
}

}  // namespace kferry::simulation
