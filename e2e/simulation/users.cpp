#include "e2e/simulation/users.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "common/api/names.h"

namespace kferry::simulation {

Users::Users(World& world) : world_(world), timeline_(world.timeline) {
  Random& random = timeline_.random;
  const Duration spread = random.one_of<Duration>({50ms, 5s, 30s});
  for (int i = random.one_of({1, 2, 2, 3, 3, 4}); i > 0; --i) {
    const Duration delay = random.between(0ms, spread);
    Work work = draw_work(random, world_.setting);
    work.name = fmt::format("j{}", i);
    submit_in(delay, std::move(work));
  }
  if (random.percent(25)) add_strangers(works_.front());
  // A cohort's other tenant takes back the quota that it has lent.
  for (const auto& [site, layout] : world_.setting.layouts) {
    const QuotaHolder* queue = layout.behind(kSecondQueue);
    if (queue == nullptr || queue->parent.empty() || random.percent(50)) continue;
    submit_own_in(random.between(spread / 2, spread + 3s),
                  work_that_fills(world_.setting, site, kSecondQueue));
  }
}

// A finished job that has the name of one of ours, and what another hub has sent.
void Users::add_strangers(const Work& namesake) {
  FakeServer& server = world_.site("w1").server;
  strangers_name_ = namesake.name;
  const std::string name =
      namesake.is_group ? key_of(member_of(namesake, 1, 0)).name : namesake.name;
  Json job =
      manifest_of({.id = "stranger", .name = name, .kind = namesake.kind, .queue = "", .pods = 0});
  job.edit("status") = Json::parse_own(
      R"({"conditions":[{"status":"True","type":"Complete"}],"phase":"Succeeded","succeeded":2})");
  Json workload = object_of(kinds::kWorkload, in_team("theirs"), R"({"spec":{"queueName":"theirs",
      "podSets":[{"count":1,"name":"main","template":{"spec":{"containers":[{"name":"c"}]}}}]}})");
  for (Json* object : {&job, &workload}) {
    Json& labels = object->edit_at("metadata.labels");
    labels.edit(kStrangerLabel) = "true";
    if (object == &workload || timeline_.random.percent(50))
      labels.edit(label::kOrigin) = "another-hub";
    server.add(std::move(*object));
  }
  timeline_.note("stranger", namesake.name);
}

void Users::submit_in(Duration delay, Work work) {
  work.id = fmt::format("work-{}", works_.size());
  ++unsubmitted_;
  timeline_.in(delay, [this, &added = works_.emplace_back(std::move(work))] { submit(added); });
}

void Users::submit_own_in(Duration delay, Work work) {
  work.name = fmt::format("own{}", works_.size());
  work.runs_for = timeline_.random.one_of<Duration>({1s, 20s});
  submit_in(delay, std::move(work));
}

bool Users::is_name_free(const Work& work) {
  const FakeServer& server = world_.site(work.site).server;
  if (!work.is_group) return server.find(work.kind->plural, in_team(work.name)).is_null();
  // Until then, new Pods would be replacements in the old group.
  const Json& workload = server.find(kinds::kWorkload.plural, in_team(work.name));
  return (workload.is_null() || has_condition(workload, condition::kFinished)) &&
         std::ranges::none_of(server.objects(kinds::kPod.plural), [&](const auto& pod) {
           return label_of(pod.second->json, annotation::kPodGroup) == work.name;
         });
}

void Users::submit(const Work& work) {
  FakeServer& server = world_.site(work.site).server;
  // The webhook may be away, or the last bearer of the name not gone yet.
  if (!is_name_free(work) ||
      (!work.is_group && !create_through_webhook(server, *work.kind, manifest_of(work)))) {
    timeline_.in(1s, [this, &work] { submit(work); });
    return;
  }
  if (work.is_group) world_.group_owners.try_emplace(work.id, timeline_, server, work);
  --unsubmitted_;
  timeline_.say("* {} is {} x {} CPUs for {} in {}{} {} {} {} {}", work.name, work.pods, work.cpu,
                format_duration(work.runs_for), work.queue, work.urgent ? ", urgent" : "",
                work.only_worker, work.pool, work.topology, work.level);
}

std::vector<const Json*> Users::pods_for(const Work& work) {
  std::vector<const Json*> pods;
  for (const auto& [key, each] : world_.site(work.site).server.objects(kinds::kPod.plural)) {
    if (work_of(each->json) == work.id) pods.push_back(&each->json);
  }
  return pods;
}

std::vector<const Json*> Users::objects_for(const Work& work) {
  if (work.is_group) return pods_for(work);
  const Json& object = world_.site(work.site).server.find(work.kind->plural, in_team(work.name));
  if (work_of(object) != work.id) return {};
  return {&object};
}

const Json& Users::workload_for(const Work& work) {
  static const Json kNone;
  if (objects_for(work).empty()) return kNone;
  for (const auto& [key, each] : world_.site(work.site).server.objects(kinds::kWorkload.plural)) {
    if (work_of(each->json) == work.id && !owner_of(each->json).empty()) return each->json;
  }
  return kNone;
}

GroupOwner* Users::owner_for(const Work& work) {
  const auto found = world_.group_owners.find(work.id);
  return found != world_.group_owners.end() ? &found->second : nullptr;
}

void Users::act(Duration at_most) {
  Random& random = timeline_.random;
  const Work& work = random.pick(works_);
  const Duration time = std::min(random.between(10ms, random.one_of<Duration>({1s, 40s})), at_most);
  if (work.is_set() && random.percent(20)) {
    scale_to_zero(work, time);
    return;
  }
  if ((work.is_group || work.is_set()) && random.percent(20)) {
    remove_one_pod(work);
    return;
  }
  switch (random.between(0, 9)) {
    case 0:
    case 1:
      remove(work);
      break;
    case 2:
    case 3:
      deactivate(work, time);
      break;
    case 4:
      if (const Json& workload = workload_for(work); !workload.is_null()) {
        timeline_.note("deletion of a Workload", work.name);
        world_.site(work.site).server.remove(kinds::kWorkload, key_of(workload));
      }
      break;
    case 5:
      annotate_worker(random.one_of({annotation::kCordon, annotation::kDrain}), time);
      break;
    case 6:
      remove_copy();
      break;
    default:
      crowd_out(random.pick(world_.sites));
  }
}

void Users::withdraw(const Work& work, const Json& options) {
  if (GroupOwner* owner = owner_for(work)) owner->stop();
  for (const Json* object : objects_for(work)) {
    if (!is_deleting(*object))
      world_.site(work.site).server.remove(*work.kind, key_of(*object), options);
  }
}

void Users::remove(const Work& work) {
  if (std::ranges::all_of(objects_for(work), [](const Json* each) { return is_deleting(*each); }))
    return;
  const auto [policy, kind] = timeline_.random.one_of<std::pair<const char*, const char*>>(
      {{"Background", "deletion"},
       {"Foreground", "deletion in the foreground"},
       {"Orphan", "deletion that orphans"}});
  timeline_.note(kind, work.name);
  withdraw(work, Json::object({{"propagationPolicy", policy}}));
  if (work.site != "hub" || timeline_.random.percent(60)) return;
  timeline_.note("name used again", work.name);
  submit_in(timeline_.random.between(1ms, 2s), work);
}

void Users::remove_one_pod(const Work& work) {
  const std::vector<const Json*> pods = pods_for(work);
  if (pods.empty()) return;
  const Key pod = key_of(*timeline_.random.pick(pods));
  timeline_.note("deletion of one Pod", pod.name);
  world_.hub().server.remove(kinds::kPod, pod);
}

void Users::scale_to_zero(const Work& set, Duration time) {
  if (objects_for(set).empty()) return;
  const auto scale = [this, &set](int64_t replicas) {
    if (objects_for(set).empty()) return;
    world_.hub().server.edit(set.kind->plural, in_team(set.name),
                             [&](Json& object) { object.edit_at("spec.replicas") = replicas; });
  };
  timeline_.note("StatefulSet scaled to 0", set.name);
  scale(0);
  timeline_.in(time, [scale, &set] { scale(set.pods); });
}

void Users::deactivate(const Work& work, Duration time) {
  if (workload_for(work).is_null()) return;
  const auto set_active = [this, &work, key = key_of(workload_for(work))](bool active) {
    world_.site(work.site).server.edit(kinds::kWorkload.plural, key, [&](Json& workload) {
      workload.edit_at("spec.active") = active;
    });
  };
  timeline_.note("deactivation", work.name);
  set_active(false);
  if (timeline_.random.percent(80)) timeline_.in(time, [set_active] { set_active(true); });
}

// By a worker's operator. In the background it would leave Pods that the hub cannot know of, and
// of a copy that has ended, the only record of that end.
void Users::remove_copy() {
  const bool is_set = world_.setting.has_sets && timeline_.random.percent(25);
  const Kind& kind =
      is_set ? kinds::kStatefulSet
             : *timeline_.random.one_of({&kinds::kJob, &kinds::kPod, &kinds::kWorkload});
  for (FakeCluster& site : world_.sites) {
    for (const auto& [key, copy] : site.server.objects(kind.plural)) {
      if (label_of(copy->json, label::kOrigin) != kOurOrigin || has_ended(copy->json)) continue;
      timeline_.note("deletion of a copy",
                     fmt::format("{} {} on {}", kind.name, key.name, site.name));
      if (&kind == &kinds::kJob) world_.invariants.copy_deleted(copy->json);
      site.server.remove(kind, key_of(copy->json),
                         Json::object({{"propagationPolicy", "Foreground"}}));
      return;
    }
  }
}

void Users::abandon(const FakeCluster& worker) {
  FakeServer& server = world_.hub().server;
  server.edit(kinds::kMultiKueueCluster.plural, {.name = worker.name}, [&](Json& cluster) {
    Conditions conditions = Conditions::decode(cluster.at("status.conditions"));
    if (!conditions.is_true(condition::kUnverified)) return;
    conditions.set(condition::kUnverified, false, "Abandoned", "", timeline_.now().wall, 0);
    cluster.edit_at("status.conditions") = conditions.encode();
  });
  for (const Json& workload : server.list(kinds::kWorkload)) {
    if (recorded_worker(workload) != worker.name || has_condition(workload, condition::kFinished))
      continue;
    timeline_.note("abandonment", key_of(workload).name);
    world_.invariants.abandoned(workload);
    server.edit(kinds::kWorkload.plural, key_of(workload), [&](Json& object) {
      object.edit_at("metadata.annotations").edit(annotation::kAbandonedAttempt) =
          std::to_string(recorded_attempt(workload));
    });
  }
}

void Users::restore_hub_without_work(Duration down_for) {
  const Work& work = timeline_.random.pick(works_);
  const Json& workload = workload_for(work);
  if (work.site != "hub" || recorded_worker(workload).empty()) return;
  timeline_.note("restored hub", work.name);
  was_restored_ = true;
  world_.invariants.deletions.forgotten(work.id);
  for (Daemon& daemon : world_.daemons) {
    if (daemon.machine.home.is_hub()) daemon.kill(down_for);
  }
  FakeServer& server = world_.hub().server;
  if (GroupOwner* owner = owner_for(work)) owner->stop();
  for (const Kind* kind : kKindsOfWork) {
    for (const Json& object : server.list(*kind)) {
      if (work_of(object) != work.id) continue;
      server.edit(kind->plural, key_of(object),
                  [](Json& freed) { freed.edit("metadata").erase("finalizers"); });
      server.remove(*kind, key_of(object));
    }
  }
}

// Only a hub that was restored may need this.
void Users::confirm_sweeps() {
  FakeServer& server = world_.hub().server;
  for (const Json& cluster :
       was_restored_ ? server.list(kinds::kMultiKueueCluster) : std::vector<Json>()) {
    const std::string& message =
        find_condition(cluster.at("status.conditions"), condition::kSweepHeld)["message"].str();
    if (message.empty()) continue;
    timeline_.note("held sweep", key_of(cluster).name);
    world_.invariants.deletions.sweep_confirmed(key_of(cluster).name);
    server.edit(kinds::kMultiKueueCluster.plural, key_of(cluster), [&](Json& object) {
      object.edit_at("metadata.annotations").edit(annotation::kConfirmSweep) =
          message.substr(message.rfind('=') + 1);
    });
  }
}

void Users::crowd_out(const FakeCluster& site) {
  Work work =
      work_that_fills(world_.setting, site.name, site.is_hub() ? kHubsOwnQueue : kFirstQueue);
  work.urgent = true;
  submit_own_in({}, std::move(work));
}

void Users::annotate_worker(std::string_view annotation, Duration time) {
  const std::string& worker = world_.some_worker().name;
  const auto set = [this, annotation, &worker](const char* value) {
    world_.hub().server.edit(kinds::kMultiKueueCluster.plural, {.name = worker}, [&](Json& object) {
      object.edit_at("metadata.annotations").edit(annotation) = value;
    });
  };
  timeline_.note(annotation == annotation::kDrain ? "drain" : "cordon", worker);
  set(annotation == annotation::kDrain && timeline_.random.percent(50) ? "force" : "true");
  timeline_.in(time, [set] { set("false"); });
}

}  // namespace kferry::simulation
