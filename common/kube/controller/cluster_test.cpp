// The client, caches and reconciler together, against a server that misbehaves.
#include <gmock/gmock.h>

#include "common/api/queues.h"
#include "common/api/testing/objects.h"
#include "common/kube/controller/cache.h"
#include "common/kube/controller/reconciler.h"
#include "common/kube/loop/log.h"
#include "common/kube/testing/fake_loop.h"

namespace kferry::kube {
namespace {

using namespace testing;
using ::testing::HasSubstr;
using Answer = std::optional<Result<Response>>;

class ClusterTest : public ::testing::Test {
 protected:
  Handle create_flavor(const std::string& name) {
    return cluster.apply(create(kinds::kResourceFlavor, flavor(name), "test"),
                         [this](Result<Json> answer) { answers.push_back(std::move(answer)); });
  }

  FakeLoop loop;
  FakeServer& server = loop.server("a");
  Cluster cluster{loop, FakeLoop::credentials("a"), "a", "test"};
  Cache<ResourceFlavor> flavors{cluster};
  std::vector<Result<Json>> answers;
};

TEST_F(ClusterTest, ListsInPagesAndThenWatches) {
  const size_t count = Reflector::kPageSize * 2 + 1;
  for (size_t i = 0; i < count; ++i) server.add(flavor(std::to_string(i)));
  EXPECT_FALSE(cluster.synced());
  loop.run_for(0s);
  EXPECT_TRUE(cluster.live());
  EXPECT_EQ(flavors.all().size(), count);
  server.remove(kinds::kResourceFlavor, {.name = "7"});
  loop.run_for(0s);
  EXPECT_EQ(flavors.find_named("7"), nullptr);
}

TEST_F(ClusterTest, AnExpiredVersionIsListedAgainWithoutGoingOffline) {
  server.add(flavor("old"));
  loop.run_for(1min);
  cluster.on_state_change([] { FAIL() << "the state changed"; });
  server.remove(kinds::kResourceFlavor, {.name = "old"});
  server.add(flavor("new"));
  server.compact();
  loop.run_for(0s);
  EXPECT_EQ(flavors.find_named("old"), nullptr);
  EXPECT_NE(flavors.find_named("new"), nullptr);
}

TEST_F(ClusterTest, ASilentConnectionIsNoticedAndReplaced) {
  loop.run_for(1min);
  server.silent = true;
  loop.run_for(Client::kProbeAfter + Client::kAnswerDeadline);
  EXPECT_FALSE(cluster.live());
  EXPECT_TRUE(cluster.synced());
  EXPECT_THAT(cluster.problem(), HasSubstr("no answer within 10s"));
  EXPECT_GT(loop.renewals, 0);
  server.add(flavor("meanwhile"));
  server.silent = false;
  loop.run_for(1s);
  EXPECT_TRUE(cluster.live());
  EXPECT_NE(flavors.find_named("meanwhile"), nullptr);
}

TEST_F(ClusterTest, ARefusalIsNotLoggedAfterTheServerHasCeasedToMakeIt) {
  const Cache<ClusterQueue> queues{cluster};
  const Cache<Cohort> cohorts{cluster};
  std::set<std::string> refused{"resourceflavors", "clusterqueues", "cohorts"};
  server.intercept = [&](const Request& request) -> Answer {
    for (const std::string& each : refused) {
      if (request.path.contains(each)) return refusal(403, "forbidden");
    }
    return {};
  };
  log::configure(log::Level::Error, log::Format::Text);
  ::testing::internal::CaptureStderr();
  loop.run_for(1min);
  refused = {"cohorts"};
  loop.run_for(2min);
  const std::string logged = ::testing::internal::GetCapturedStderr();
  log::configure(log::Level::Off, log::Format::Text);
  EXPECT_THAT(logged, HasSubstr("cannot watch resourceflavors"));
  EXPECT_THAT(logged, ::testing::Not(HasSubstr("cannot watch clusterqueues")));
  EXPECT_THAT(logged, HasSubstr("cannot watch cohorts"));
}

TEST_F(ClusterTest, EventsOnOneConnectionDoNotHideThatAnotherIsSilent) {
  const Cache<Document> busy(cluster,
                             {.kind = &kinds::kWorkload, .pool = ConnectionPool::BusyWatches});
  loop.run_for(1min);
  ASSERT_TRUE(cluster.live());
  server.silent_pool = ConnectionPool::BusyWatches;
  for (Duration left = Client::kProbeAfter + Client::kAnswerDeadline; left > 0s; left -= 1s) {
    server.add(flavor(std::to_string(left / 1s)));
    loop.run_for(1s);
  }
  EXPECT_NE(flavors.find_named("1"), nullptr);
  EXPECT_FALSE(cluster.live());
  server.silent_pool.reset();
  loop.run_for(1s);
  EXPECT_TRUE(cluster.live());
}

TEST_F(ClusterTest, ARevokedTokenIsNoticedThoughTheWatchStaysOpen) {
  loop.run_for(1s);
  server.intercept = [](const Request&) -> Answer { return refusal(401, "Unauthorized"); };
  loop.run_for(Client::kProbeAfter);
  EXPECT_THAT(cluster.problem(), HasSubstr("Unauthorized"));
}

TEST_F(ClusterTest, AMissingCrdSaysWhatToInstall) {
  server.intercept = [](const Request&) -> Answer { return Response{404, "404 page not found"}; };
  loop.run_for(1s);
  EXPECT_THAT(cluster.problem(), HasSubstr("resourceflavors.kueue.x-k8s.io"));
  EXPECT_THAT(cluster.problem(), HasSubstr("install the chart kferry-crds"));
}

TEST_F(ClusterTest, AnOptionalKindMayBeMissingAndIsPickedUpLater) {
  server.add(with(new_object(kinds::kDispatchPolicy, {.name = "p"}), ""));
  server.intercept = [](const Request& request) -> Answer {
    return request.path.contains("dispatchpolicies") ? Answer(Response{404}) : std::nullopt;
  };
  const Cache<Document> policies(cluster, {.kind = &kinds::kDispatchPolicy, .optional = true});
  loop.run_for(1min);
  EXPECT_TRUE(cluster.live());
  EXPECT_TRUE(policies.all().empty());
  server.intercept = nullptr;
  loop.run_for(Reflector::kLongestRetry);
  EXPECT_EQ(policies.all().size(), 1U);
}

TEST_F(ClusterTest, SomeOtherDocumentIsNotTakenForAnEmptyList) {
  server.intercept = [](const Request&) -> Answer { return Response{200, "{}"}; };
  loop.run_for(1s);
  EXPECT_FALSE(cluster.synced());
}

TEST_F(ClusterTest, A429IsWaitedOut) {
  loop.run_for(0s);
  server.intercept = [](const Request&) -> Answer { return Response{429, "later", 2s}; };
  const Handle call = create_flavor("f");
  loop.run_for(1999ms);
  EXPECT_EQ(server.writes.size(), 1U);
  server.intercept = nullptr;
  loop.run_for(1ms);
  ASSERT_EQ(answers.size(), 1U);
  EXPECT_TRUE(answers[0]);
}

TEST_F(ClusterTest, OnlyCallsThatWereSentHaveAnUnknownOutcome) {
  loop.run_for(0s);
  server.silent = true;
  std::vector<Handle> calls(Client::kCallsAtServer + 1);
  for (Handle& call : calls) call = create_flavor("f");
  loop.run_for(Client::kCallDeadline);
  ASSERT_EQ(answers.size(), calls.size());
  EXPECT_EQ(answers.front().error().kind, Failure::OutcomeUnknown);
  EXPECT_EQ(answers.back().error().kind, Failure::Unavailable);
}

TEST_F(ClusterTest, AFailedPlanIsDecidedAgainAndItsEventsWait) {
  int decisions = 0;
  Reconciler reconciler(
      cluster, {.decide = [&](const Key& key) {
        ++decisions;
        return Plan{.actions = {create(kinds::kResourceFlavor, flavor(key.name), "first"),
                                create(kinds::kResourceFlavor, flavor("second"), "second")},
                    .events = {{.kind = &kinds::kResourceFlavor, .key = key, .reason = "Made"}}};
      }});
  server.intercept = [](const Request& request) -> Answer {
    return request.method == "POST" ? Answer(refusal(500, "oops")) : std::nullopt;
  };
  reconciler.add({.name = "first"});
  loop.run_for(0s);
  EXPECT_EQ(server.writes.size(), 1U);
  server.intercept = nullptr;
  loop.run_for(1min);
  EXPECT_EQ(decisions, 2);
  EXPECT_EQ(flavors.all().size(), 2U);
  EXPECT_EQ(server.list(kinds::kEvent).size(), 1U);
}

TEST_F(ClusterTest, DestroyingAReconcilerCancelsItsPlans) {
  loop.run_for(0s);
  server.silent = true;
  {
    Cluster other(loop, FakeLoop::credentials("a"), "a", "test");
    Reconciler reconciler(
        other, {.decide = [](const Key& key) {
          return Plan{.actions = {create(kinds::kResourceFlavor, flavor(key.name), "test")}};
        }});
    reconciler.add({.name = "f"});
    loop.run_for(1s);
    EXPECT_TRUE(reconciler.busy({.name = "f"}));
  }
  server.silent = false;
  loop.run_for(1min);
  EXPECT_TRUE(server.writes.empty());
}

TEST_F(ClusterTest, MoreCallsAreInFlightToADistantServer) {
  loop.run_for(0s);
  EXPECT_EQ(cluster.max_in_flight(), Client::kCallsAtServer);
  Client distant(loop, FakeLoop::credentials("a"));
  for (const Duration latency : {50ms, 900ms}) {
    server.silent = true;
    const Handle call = distant.call({.path = "/version"}, [](const auto& /*answer*/) {});
    loop.run_for(latency);
    server.silent = false;
    loop.run_for(0s);
    // The second answer has only queued.
    EXPECT_EQ(distant.max_in_flight(), Client::kCallsAtServer + 25);
  }
}

TEST_F(ClusterTest, AServerWhoseQueuesAreFullIsNotLost) {
  loop.run_for(0s);
  server.intercept = [](const Request& request) -> Answer {
    return request.path == "/livez" ? Answer() : std::unexpected(Error{Failure::Unavailable, ""});
  };
  cluster.on_state_change([] { FAIL() << "the state changed"; });
  loop.run_for(1min);
  EXPECT_TRUE(cluster.live());
}

}  // namespace
}  // namespace kferry::kube
