// Two replicas of a daemon, of which only the one that holds the Lease may write.
#include "e2e/harness/quota_fixture.h"
#include "e2e/harness/test_webhook.h"

namespace kferry::e2e {
namespace {

// The default Lease lasts 15 s, so that what happens sooner than this did not wait for it.
constexpr Duration kQuickly = 7s;

constexpr Duration kShortTerm = 4s;
constexpr std::string_view kShortLease =
    "leaderElection: {leaseDuration: 4s, renewDeadline: 3s, retryPeriod: 500ms}";

struct Program {
  std::string name;
  bool on_hub;
};

// The API server calls the webhook of the daemon that was installed, so that one is made the
// follower. A dispatched Job runs throughout.
class Leadership : public Fixture, public testing::WithParamInterface<Program> {
 protected:
  Leadership() {
    add_queue(worker1);
    add_queue(cluster, {.name = "local", .cpu = "100m"});
    federate({.clusters = {"worker-1"}});
    lasting = submit(job("lasting"));
    eventually(lasting, counter("status.ready", 1));
  }

  void let_the_replica_lead(std::string_view config) {
    const Json before = eventually(lease, has("spec.holderIdentity"));
    follower_leads = field("spec.holderIdentity", before.at("spec.holderIdentity"));
    leader.start(config);
    currently(lease, follower_leads);
    follower.stop();
    eventually(lease, has("spec.holderIdentity") && !follower_leads, kQuickly);
    follower.start();
    currently(lease, !follower_leads);
  }

  Ref submit_here(std::string_view name) { return submit(cluster, job(name, {.queue = "local"})); }

  void expect_business_as_usual() {
    const Ref fresh = submit(job("fresh", {.script = "true"}));
    finish(lasting.on(worker1));
    for (const Ref& work : {lasting, fresh}) {
      eventually(work, complete());
      always(work.workload(), never_evicted());
      EXPECT_EQ(runs_of(work), 1U) << work.text();
    }
  }

  TestCluster& cluster = GetParam().on_hub ? hub : worker1;
  Daemon& follower = GetParam().on_hub ? manager : agent1;
  Daemon leader{cluster.name(), Daemon::Role::Replica};
  const Ref lease =
      cluster.ref(kinds::kLease, {std::string(kSystemNamespace), "c1f6bfd2.kueue.x-k8s.io"});
  Check follower_leads;
  Ref lasting;
};

// Notes every write that a daemon attempts in the test's namespace, even one that will conflict.
class Witness {
 public:
  explicit Witness(TestCluster& cluster)
      : webhook_(cluster, [this](const Json& request) {
          writes.push_back(fmt::format("{} {} {}", request["operation"].str(),
                                       request.at("kind.kind").str(), request["name"].str()));
          return TestWebhook::allow();
        }) {}

  // Waits until the writes that were under way have passed, and forgets them.
  void await_quiet() {
    for (int round = 0; round < 10 && !writes.empty(); ++round) {
      writes.clear();
      pause(500ms);
    }
  }

  std::vector<std::string> writes;

 private:
  TestWebhook webhook_;
};

INSTANTIATE_TEST_SUITE_P(Of, Leadership,
                         testing::Values(Program{"TheManager", true}, Program{"TheAgent", false}),
                         ByName());

TEST_P(Leadership, AFollowerAnswersTheWebhookWritesNothingAndTakesOverAtOnceOnSigterm) {
  let_the_replica_lead("");
  Witness witness(cluster);
  leader.freeze();
  witness.await_quiet();

  const Ref train = submit_here("train");
  const Ref serve = submit(cluster, pod("serve", {.queue = "missing"}));
  consistently(train, suspended());
  currently(serve, gated());
  EXPECT_EQ(witness.writes, std::vector<std::string>{});
  leader.thaw();
  await_running(train);
  currently(lease, !follower_leads);

  const Ref next = submit_here("next");
  eventually(next.workload(), waits_for("WaitingForQuota"));
  leader.stop();
  eventually(lease, follower_leads, kQuickly);
  // The new leader counts what the old one admitted.
  consistently(next.workload(), !reserved());
  finish(train);
  await_running(next);
  expect_business_as_usual();
}

TEST_P(Leadership, PassesOnAfterSigkillOnlyOnceTheLeaseHasLapsed) {
  let_the_replica_lead(kShortLease);
  leader.kill();
  const Ref train = submit_here("train");
  const Json last = lease.fetch();
  ASSERT_FALSE(follower_leads.holds(last));

  const Json taken = eventually(lease, follower_leads, kShortTerm + kQuickly);
  EXPECT_GE(parse_time(taken.at("spec.acquireTime").str()).value(),
            parse_time(last.at("spec.renewTime").str()).value() + kShortTerm);
  await_running(train);
  EXPECT_GT(moment(train.workload(), exists()), version_of(taken));
  expect_business_as_usual();
}

TEST_P(Leadership, ALeaderThatWasFrozenPastItsLeaseWritesNothingWhenItWakes) {
  let_the_replica_lead(kShortLease);
  Witness on_hub(hub);
  Witness on_worker(worker1);
  leader.freeze();
  // It will wake to the news of these, and of all that its successor has done about them.
  const Ref train = submit_here("train");
  const Ref remote = submit(job("remote", {.script = "true"}));
  eventually(lease, follower_leads, kShortTerm + kQuickly);
  await_running(train);
  eventually(remote, complete());
  eventually(remote.workload().on(worker1), gone() || is_true(condition::kFinished));

  on_hub.await_quiet();
  on_worker.await_quiet();
  follower.freeze();
  const Ref bait = cluster.create(bare_workload("bait", {.queue = "missing"}));
  leader.thaw();
  consistently(lease, follower_leads, 2s);
  EXPECT_EQ(on_hub.writes, std::vector<std::string>{});
  EXPECT_EQ(on_worker.writes, std::vector<std::string>{});
  always(bait, !has("status.conditions"));

  // It has become a follower, and can lead again.
  follower.thaw();
  restart_with(follower, "");
  currently(lease, !follower_leads);
  expect_business_as_usual();
}

}  // namespace
}  // namespace kferry::e2e
