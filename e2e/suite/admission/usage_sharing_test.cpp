// Admission fair sharing: LocalQueues take turns by what they have used.
#include <gmock/gmock.h>

#include "e2e/harness/chart_values.h"
#include "e2e/harness/quota_fixture.h"

namespace kferry::e2e {
namespace {

// An admission counts as half of what it takes, and next to nothing is forgotten during a test.
constexpr std::string_view kSharingByUsage =
    "config: {admissionFairSharing: {usageHalfLifeTime: 1000h, usageSamplingInterval: 1000h}}";
constexpr char kByUsage[] = "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}\n";
constexpr char kConsumedCpu[] =
    "status.fairSharing.admissionFairSharingStatus.consumedResources.cpu";

class UsageSharing : public WithChartValues<kSharingByUsage, QuotaFixture> {
 protected:
  Ref add_team(std::string_view name, std::string_view weight = "1") {
    Ref team = hub.create(
        local_queue({}).with("metadata.name", name).with("spec.fairSharing.weight", weight));
    eventually(team, is_true(condition::kActive));
    return team;
  }
};

TEST_F(UsageSharing, TheLighterUserGoesFirstWhateverThePriorityAndAcrossARestart) {
  const Queue queue = add_queue(hub, {.more = kByUsage});
  add_team("light");
  const Ref first = submit(job("first", {.cpu = "1"}));
  eventually(queue.local, field(kConsumedCpu, "500m"));
  const Ref urgent = enqueue(job("urgent", {.cpu = "1", .priority_class = "high"}));
  const Ref modest = enqueue(job("modest", {.queue = "light", .cpu = "1"}));
  manager.kill();
  manager.start();
  finish(first);
  eventually(modest, admitted());
  always(urgent, !reserved());
}

TEST_F(UsageSharing, ABurstIsSharedByWeight) {
  const Queue queue =
      add_queue(hub, {.cpu = "800m", .more = std::string(kByUsage) + "stopPolicy: Hold"});
  const Ref heavy = hub.create(
      local_queue({}).with("metadata.name", "heavy").with("spec.fairSharing.weight", "3"));
  for (const char* team : {"main", "heavy"}) {
    for (int i = 0; i < 8; ++i)
      hub.create(bare_workload(fmt::format("{}-{}", team, i), {.queue = team}));
  }
  eventually(queue.cluster, workloads(16, 0, 0));
  open(queue);
  eventually(queue.local, workloads(6, 2, 2));
  eventually(heavy, workloads(2, 6, 6));
}

TEST_F(UsageSharing, TheHeavierUserIsPreemptedFirst) {
  add_queue(hub,
            {.more = std::string(kByUsage) + "preemption: {withinClusterQueue: LowerPriority}"});
  add_team("light");
  add_team("third");
  const Ref large = admit(job("large", {.cpu = "700m", .priority_class = "mid"}));
  admit(job("small", {.queue = "light", .cpu = "300m", .priority_class = "low"}));
  admit(job("urgent", {.queue = "third", .cpu = "300m", .priority_class = "high"}));
  // By priority alone it would have been the small one, whose place the large one now takes.
  currently(large, evicted_once("Preempted"));
}

TEST_F(UsageSharing, OrdersAFederatedQueue) {
  add_worker_queues();
  worker1.create(local_queue({}).with("metadata.name", "light"));
  federate({.queue = {.cpu = "1", .more = kByUsage}});
  add_team("light");
  const Ref first = submit(job("first", {.cpu = "1"}));
  const Ref copy = await_copy(first);
  const Ref second = enqueue(job("second", {.cpu = "1"}));
  const Ref modest = submit(job("modest", {.queue = "light", .cpu = "1"}));
  eventually(modest.workload(), waits_for("WaitingForQuota"));
  finish(copy);
  await_running(modest.on(worker1));
  always(second, !reserved());
}

}  // namespace
}  // namespace kferry::e2e
