#include "common/daemon/replica.h"

namespace kferry::daemon {

struct Replica::Term {
  Term(Replica& replica, bool as_leader)
      : is_leader(as_leader),
        cluster(replica.control_.loop(), replica.credentials_, "this cluster",
                std::string(replica.program_.name)),
        core(cluster, replica.config_) {
    cluster.set_leader_check(
        [this, &replica] { return is_leader && (!replica.elector_ || replica.elector_->leads()); });
    core.set_scheduler_profiles(replica.profiles_);
    if (!as_leader || !replica.program_.extend) return;
    cluster.led_since =
        replica.elector_ ? replica.elector_->led_since() : whole_seconds(cluster.now().wall);
    extension = replica.program_.extend(cluster, core, replica.config_);
  }

  // A cache that is added later is none that the webhook reads.
  bool can_serve() const { return has_synced || cluster.synced(); }

  bool is_leader;
  bool has_synced = false;
  kube::Cluster cluster;
  core::Controllers core;
  std::shared_ptr<void> extension;
};

Replica::Replica(const Program& program, kube::Loop& loop, const Config& config,
                 kube::Credentials credentials, std::string identity)
    : program_(program),
      config_(config),
      credentials_(std::move(credentials)),
      profiles_(with_ignored({}, config.ignored_resources)),
      control_(loop, credentials_, "this cluster", std::string(program.name)) {
  const ElectionConfig& election = config.election;
  if (election.enabled) {
    const Key lease{
        election.lease_namespace.empty() ? config.own_namespace : election.lease_namespace,
        election.lease_name};
    elector_.emplace(control_, lease, std::move(identity), election,
                     [this](bool leads) { leads ? begin_term(true) : end_term(); });
  }
  begin_term(!election.enabled);
}

Replica::~Replica() = default;

void Replica::begin_term(bool as_leader) {
  if (current_ && current_->can_serve()) previous_ = std::move(current_);
  current_ = std::make_unique<Term>(*this, as_leader);
  current_->cluster.on_state_change([this, term = current_.get()] {
    term->has_synced = term->can_serve();
    if (!current_->has_synced || !previous_) return;
    drop_previous_ = control_.loop().after({}, [this] {
      if (current_->has_synced) previous_.reset();
    });
  });
}

// Its caches go on serving the webhook.
void Replica::end_term() { current_->is_leader = false; }

core::Controllers* Replica::core() const {
  if (current_->can_serve()) return &current_->core;
  return previous_ ? &previous_->core : nullptr;
}

std::string Replica::problem() const {
  const std::string problem = current_->cluster.problem();
  return problem.empty() ? "the caches are not synced yet" : problem;
}

bool Replica::leads() const { return current_->cluster.is_leader(); }

void Replica::set_scheduler_profiles(const SchedulerProfiles& profiles) {
  profiles_ = profiles;
  current_->core.set_scheduler_profiles(profiles);
}

void Replica::hand_over(std::function<void()> done) {
  on_handed_over_ = std::move(done);
  end_term();
  if (elector_) elector_->resign();
  release_after_writes(control_.now().steady + kHandOverTimeout);
}

void Replica::release_after_writes(SteadyTime latest) {
  const auto finish = [this] {
    if (on_handed_over_) std::exchange(on_handed_over_, nullptr)();
  };
  kube::Loop& loop = control_.loop();
  const bool quiet = current_->cluster.writes_under_way() == 0;
  if (elector_ && quiet) {
    handing_over_ = loop.after(kHandOverTimeout, finish);
    elector_->release(finish);
  } else if (elector_ && loop.now().steady < latest) {
    handing_over_ = loop.after(10ms, [this, latest] { release_after_writes(latest); });
  } else {
    // With a write that may yet land, the next leader had better wait for the Lease to lapse.
    handing_over_ = loop.after({}, finish);
  }
}

}  // namespace kferry::daemon
