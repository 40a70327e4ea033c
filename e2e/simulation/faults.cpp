#include "e2e/simulation/faults.h"

#include <algorithm>

namespace kferry::simulation {
namespace {

bool is_about_work(const Write& write) {
  const std::string& path = write.request.path;
  return path.contains("/workloads") || path.contains("/jobs") || path.contains("/pods");
}

}  // namespace

Faults::Faults(World& world, Users& users) : world_(world), users_(users), story_(world.story) {
  Dice& dice = story_.dice;
  // Each story has only some kinds of noise, since all at once would let little else happen.
  for (int64_t* chance :
       {&noise_.lost_request, &noise_.late_request, &noise_.lost_reply, &noise_.late_reply,
        &noise_.error, &noise_.conflict, &noise_.late_event}) {
    *chance = dice.one_of<int64_t>({0, 0, 0, 0, 2, 8});
  }
  noisy_for_agents_ = dice.percent(50);
  for (Site& site : world_.sites) {
    if (noisy_for_agents_) trouble(site, kLastBegins + kube::Client::kCallDeadline);
  }
  world_.network.noise = [this](const Machine& from, const Site& /*site*/) {
    const bool noisy = story_.elapsed() < kLastBegins && (noisy_for_agents_ || from.home.is_hub());
    return noisy ? noise_ : Noise{};
  };
  constexpr int64_t kWritesOfAJob = 14;
  const int64_t writes = kWritesOfAJob * static_cast<int64_t>(users.submissions());
  int64_t trigger = dice.between(1, writes);
  for (int64_t i = dice.between(2, 8); i > 0; --i) {
    if (dice.percent(70)) {
      // Many come close behind another, while that is being dealt with.
      trigger = dice.percent(50) ? trigger + dice.between(0, 4) : dice.between(1, writes);
      triggers_.insert(trigger);
    } else {
      story_.in(dice.between(0ms, dice.one_of<Duration>({15s, kLastBegins})),
                [this] { strike(nullptr); });
    }
  }
  if (dice.percent(40)) sends_until_crash_ = dice.between(1, writes);
  world_.network.delay_of = [this](const Write& write) { return outlive_sender(write); };
  world_.network.on_landed = [this](const Write& write) {
    if (!is_about_work(write) || story_.elapsed() >= kLastBegins) return;
    for (size_t due = triggers_.count(++writes_); due > 0; --due) strike(&write);
  };
}

std::optional<Duration> Faults::outlive_sender(const Write& write) {
  if (!is_about_work(write) || --sends_until_crash_ != 0 || story_.elapsed() >= kLastBegins)
    return {};
  for (Daemon& daemon : world_.daemons) {
    if (&daemon.machine != &write.sender) continue;
    story_.note("crash with a write on its way", daemon.machine.name + ": " + write.request.path);
    story_.in({}, [&daemon, time = lasting({200ms, 2s})] { daemon.kill(time); });
  }
  // The next process then has reason to decide otherwise.
  if (story_.dice.percent(40)) users_.crowd_out(write.site);
  return lasting({1s, 5s, 20s});
}

Duration Faults::lasting(std::initializer_list<Duration> limits) {
  const Duration limit = story_.dice.one_of(limits);
  const Duration time = story_.dice.between(limit / 4, limit);
  over_at_ = std::max(over_at_, story_.elapsed() + time);
  return time;
}

void Faults::trouble(Site& site, Duration time) {
  site.troubled_until = std::max(site.troubled_until, story_.elapsed() + time);
}

void Faults::strike(const Write* cause) {
  const int64_t roll = story_.dice.between(1, 100);
  if (roll <= 40) {
    users_.act(lasting({40s}));
  } else if (roll <= 62) {
    hit_daemon(cause);
  } else if (roll <= 78) {
    const bool aimed = cause != nullptr && !cause->site.is_hub();
    partition(aimed ? cause->site : world_.some_worker());
  } else {
    hit_site(cause);
  }
}

void Faults::hit_daemon(const Write* cause) {
  Dice& dice = story_.dice;
  Daemon* victim = &dice.pick(world_.daemons);
  const bool aimed = cause != nullptr && dice.percent(70);
  for (Daemon& each : world_.daemons) {
    if (aimed && &each.machine == &cause->sender) victim = &each;
  }
  if (!victim->runs()) return;
  Machine& machine = victim->machine;
  const Duration time = lasting({200ms, 5s, 50s});
  trouble(machine.home, time);
  switch (dice.between(0, 6)) {
    case 0:
      story_.note("hand-over", machine.name);
      victim->terminate(time);
      break;
    case 1:
      story_.note("frozen daemon", machine.name);
      victim->freeze(time);
      break;
    case 2:
      story_.note("isolated daemon", machine.name);
      machine.isolation = {story_.elapsed() + time, dice.percent(40)};
      world_.network.reset_cut_watches();
      break;
    default:
      story_.note(machine.home.is_hub() ? "crash of a manager" : "crash of an agent", machine.name);
      victim->kill(time);
  }
}

void Faults::partition(Site& worker) {
  const Duration time = lasting({8s, 60s, 140s, 140s});
  worker.partition = {story_.elapsed() + time, story_.dice.percent(50)};
  story_.note("partition", fmt::format("{} for {}", worker.name, format_duration(time)));
  world_.network.reset_cut_watches();
}

void Faults::hit_site(const Write* cause) {
  Dice& dice = story_.dice;
  Site& site = cause != nullptr && dice.percent(50) ? cause->site : dice.pick(world_.sites);
  const Duration time = lasting({1s, 25s});
  switch (dice.between(0, 6)) {
    case 0:
      world_.network.expire_watches(site);
      break;
    case 1:
      story_.note("restart of an API server", site.name);
      trouble(site, time);
      site.down = {story_.elapsed() + time, dice.percent(70)};
      world_.network.reset_cut_watches();
      break;
    case 2:
      story_.say("* {} forbids new jobs for {}", site.name, format_duration(time));
      world_.forbidding_until[site.name] = story_.elapsed() + time;
      break;
    case 3:
      lose_node(site.is_hub() ? world_.some_worker() : site);
      break;
    default:
      trouble(site, time);
      world_.network.stall(site, dice.one_of({"workloads", "jobs", "pods"}), time);
      // What a stalled watch held back is then never seen.
      if (dice.percent(30))
        story_.in(time / 2, [this, &site] { world_.network.expire_watches(site); });
  }
}

void Faults::lose_node(Site& worker) {
  const std::vector<Json> nodes = worker.server.list(kinds::kNode);
  if (nodes.empty()) return;
  story_.note("loss of a node", worker.name);
  worker.server.remove(kinds::kNode, key_of(nodes.front()));
  Json replacement = nodes.front();
  replacement.edit_at("metadata.name") = fmt::format("node-{}", version_of(replacement));
  story_.in(lasting({5s, 50s}), [&worker, replacement] { worker.server.add(replacement); });
}

}  // namespace kferry::simulation
