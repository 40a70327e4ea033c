// Once nothing changes, nothing is written.
#include "e2e/harness/fixture.h"

namespace kferry::e2e {
namespace {

using Settling = Fixture;

TEST_F(Settling, WritesCeaseWithWorkInEveryState) {
  add_queue(worker1, {.cpu = "200m"});
  add_queue(hub, {.name = "local", .cpu = "100m"});
  federate();
  for (const TestCluster* worker : {&worker1, &worker2}) {
    hub.ref(kinds::kMultiKueueCluster, {.name = worker->name()});
  }
  const Ref done = submit(job("done", {.script = "true"}));
  eventually(done, complete());
  eventually(submit(job("remote")), counter("status.ready", 1));
  eventually(submit(pod("remote")), phase("Running"));
  eventually(submit(job("local", {.queue = "local"})), counter("status.ready", 1));
  eventually(submit(pod("queued", {.queue = "local"})).workload(), waits_for("WaitingForQuota"));
  eventually(submit(job("lost", {.queue = "missing"})).workload(), waits_for("Misconfigured"));
  eventually(submit(job("offered")).workload(), dispatch("Waiting", "worker-1: full (") &&
                                                    dispatch("Waiting", "worker-2: rejected ("));

  // A worker's summary trails its queues by up to ten seconds.
  eventually(hub.ref(kinds::kMultiKueueCluster, {.name = "worker-1"}),
             says("kferry.io/Summary", "cpu 200m of 200m"));
  eventually(hub.ref(kinds::kMultiKueueCluster, {.name = "worker-2"}),
             says("kferry.io/Summary", "no quota is known"));

  // That goes once its hours are in the totals.
  eventually(done.workload(), !has_finalizer(finalizer::kInUse));

  const auto writes = [&] {
    return hub.recorder().versions_seen() + worker1.recorder().versions_seen() +
           worker2.recorder().versions_seen();
  };
  // Queue status trails by a second, so the last writes may still be on their way.
  size_t settled = 0;
  for (int round = 0; round < 5 && std::exchange(settled, writes()) != writes(); ++round) pause(2s);
  consistently("no object gets a new resourceVersion", [&] { return writes() == settled; }, 5s);
}

}  // namespace
}  // namespace kferry::e2e
