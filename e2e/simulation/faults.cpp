#include "e2e/simulation/faults.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "common/api/topology.h"

namespace kferry::simulation {
namespace {

bool is_about_work(const Write& write) {
  const std::string& path = write.request.path;
  return path.contains("/workloads") || path.contains("/jobs") || path.contains("/pods") ||
         path.contains("/statefulsets");
}

}  // namespace

Faults::Faults(World& world, Users& users)
    : world_(world), users_(users), timeline_(world.timeline) {
  Random& random = timeline_.random;
  // Each story has only some kinds of noise, since all at once would let little else happen.
  for (int64_t* chance :
       {&noise_.lost_request, &noise_.late_request, &noise_.lost_reply, &noise_.late_reply,
        &noise_.error, &noise_.conflict, &noise_.late_event}) {
    *chance = random.one_of<int64_t>({0, 0, 0, 0, 2, 8});
  }
  noisy_for_agents_ = random.percent(50);
  for (FakeCluster& site : world_.sites) {
    if (noisy_for_agents_) trouble(site, kLastBegins + kube::Client::kCallDeadline);
  }
  world_.network.noise = [this](const Machine& from, const FakeCluster& /*site*/) {
    const bool noisy =
        timeline_.elapsed() < kLastBegins && (noisy_for_agents_ || from.home.is_hub());
    return noisy ? noise_ : Noise{};
  };
  constexpr int64_t kWritesOfAJob = 14;
  const int64_t writes = kWritesOfAJob * static_cast<int64_t>(users.submissions());
  int64_t trigger = random.between(1, writes);
  for (int64_t i = random.between(2, 8); i > 0; --i) {
    if (random.percent(70)) {
      // Many come close behind another, while that is being dealt with.
      trigger = random.percent(50) ? trigger + random.between(0, 4) : random.between(1, writes);
      triggers_.insert(trigger);
    } else {
      timeline_.in(random.between(0ms, random.one_of<Duration>({15s, kLastBegins})),
                   [this] { strike(nullptr); });
    }
  }
  // Only under a topology does a daemon have to do anything about a node.
  for (int64_t i = world_.setting.features.topology ? random.between(0, 2) : 0; i > 0; --i)
    timeline_.in(random.between(0ms, 10s), [this] { lose_busy_node(); });
  if (random.percent(40)) sends_until_crash_ = random.between(1, writes);
  world_.network.delay_of = [this](const Write& write) { return outlive_sender(write); };
  world_.network.on_landed = [this](const Write& write) {
    if (!is_about_work(write) || timeline_.elapsed() >= kLastBegins) return;
    for (size_t due = triggers_.count(++writes_); due > 0; --due) strike(&write);
  };
}

std::optional<Duration> Faults::outlive_sender(const Write& write) {
  if (!is_about_work(write) || --sends_until_crash_ != 0 || timeline_.elapsed() >= kLastBegins)
    return {};
  for (Daemon& daemon : world_.daemons) {
    if (&daemon.machine != &write.sender) continue;
    timeline_.note("crash with a write on its way",
                   daemon.machine.name + ": " + write.request.path);
    timeline_.in({}, [&daemon, time = lasting({200ms, 2s})] { daemon.kill(time); });
  }
  // The next process then has reason to decide otherwise.
  if (timeline_.random.percent(40)) users_.crowd_out(write.site);
  return lasting({1s, 5s, 20s});
}

Duration Faults::lasting(std::initializer_list<Duration> limits) {
  const Duration limit = timeline_.random.one_of(limits);
  const Duration time = timeline_.random.between(limit / 4, limit);
  over_at_ = std::max(over_at_, timeline_.elapsed() + time);
  return time;
}

void Faults::trouble(FakeCluster& site, Duration time) {
  site.troubled_until = std::max(site.troubled_until, timeline_.elapsed() + time);
}

void Faults::strike(const Write* cause) {
  const int64_t roll = timeline_.random.between(1, 100);
  if (roll <= 40) {
    users_.act(lasting({40s}));
  } else if (roll <= 44) {
    users_.restore_hub_without_work(lasting({200ms, 5s}));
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
  Random& random = timeline_.random;
  Daemon* victim = &random.pick(world_.daemons);
  const bool aimed = cause != nullptr && random.percent(70);
  for (Daemon& each : world_.daemons) {
    if (aimed && &each.machine == &cause->sender) victim = &each;
  }
  if (!victim->runs()) return;
  Machine& machine = victim->machine;
  const Duration time = lasting({200ms, 5s, 50s});
  trouble(machine.home, time);
  switch (random.between(0, 6)) {
    case 0:
      timeline_.note("hand-over", machine.name);
      victim->terminate(time);
      break;
    case 1:
      timeline_.note("frozen daemon", machine.name);
      victim->freeze(time);
      break;
    case 2:
      timeline_.note("isolated daemon", machine.name);
      machine.isolation = {timeline_.elapsed() + time, random.percent(40)};
      world_.network.reset_cut_watches();
      break;
    default:
      timeline_.note(machine.home.is_hub() ? "crash of a manager" : "crash of an agent",
                     machine.name);
      victim->kill(time);
  }
}

void Faults::partition(FakeCluster& worker) {
  const Duration time = lasting({8s, 60s, 140s, 140s});
  worker.partition = {timeline_.elapsed() + time, timeline_.random.percent(50)};
  if (timeline_.random.percent(20))
    timeline_.in(timeline_.random.between(0ms, time), [this, &worker] { users_.abandon(worker); });
  timeline_.note("partition", fmt::format("{} for {}", worker.name, format_duration(time)));
  world_.network.reset_cut_watches();
}

void Faults::hit_site(const Write* cause) {
  Random& random = timeline_.random;
  FakeCluster& site =
      cause != nullptr && random.percent(50) ? cause->site : random.pick(world_.sites);
  const Duration time = lasting({1s, 25s});
  switch (random.between(0, 6)) {
    case 0:
      world_.network.expire_watches(site);
      break;
    case 1:
      timeline_.note("restart of an API server", site.name);
      trouble(site, time);
      site.down = {timeline_.elapsed() + time, random.percent(70)};
      world_.network.reset_cut_watches();
      break;
    case 2:
      timeline_.say("* {} forbids new jobs for {}", site.name, format_duration(time));
      world_.forbidding_until[site.name] = timeline_.elapsed() + time;
      break;
    case 3:
      lose_node(site.is_hub() ? world_.some_worker() : site);
      break;
    default:
      trouble(site, time);
      world_.network.stall(site, some_kind_of_work(), time);
      // What a stalled watch held back is then never seen.
      if (random.percent(30))
        timeline_.in(time / 2, [this, &site] { world_.network.expire_watches(site); });
  }
}

std::string_view Faults::some_kind_of_work() {
  const bool is_set = world_.setting.has_sets && timeline_.random.percent(25);
  return is_set ? "statefulsets" : timeline_.random.one_of({"workloads", "jobs", "pods"});
}

void Faults::lose_busy_node() {
  if (timeline_.elapsed() >= kLastBegins) return;
  FakeCluster& worker = world_.some_worker();
  if (std::ranges::any_of(worker.server.objects(kinds::kPod.plural),
                          [](const auto& pod) { return !has_ended(pod.second->json); })) {
    lose_node(worker);
  } else {
    timeline_.in(timeline_.random.between(1ms, 2s), [this] { lose_busy_node(); });
  }
}

void Faults::lose_node(FakeCluster& worker) {
  const FakeServer::Objects& nodes = worker.server.objects(kinds::kNode.plural);
  if (nodes.empty()) return;
  Key key = timeline_.random.pick(nodes).first;
  for (const auto& [name, pod] : worker.server.objects(kinds::kPod.plural)) {
    const Key busy{.name = pod->json["spec"]["nodeName"].str()};
    if (nodes.contains(busy) && timeline_.random.percent(50)) key = busy;
  }
  timeline_.note("loss of a node", fmt::format("{} on {}", key.name, worker.name));
  Json replacement = worker.server.get(kinds::kNode, key);
  worker.server.remove(kinds::kNode, key);
  if (timeline_.random.percent(70)) {
    const std::string name = fmt::format("{}-{}", key.name, version_of(replacement));
    replacement.edit_at("metadata.name") = name;
    replacement.edit_at("metadata.labels").edit(kHostnameLabel) = name;
  }
  // Longer than the kubelet's lag, so that no Pod outlives its node by having the name back.
  timeline_.in(lasting({8s, 50s}), [&worker, replacement] { worker.server.add(replacement); });
}

}  // namespace kferry::simulation
