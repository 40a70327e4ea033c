#include "common/daemon/replica.h"

#include <gmock/gmock.h>

#include "common/api/names.h"
#include "common/core/testing/fake_cluster.h"

namespace kferry::daemon {
namespace {

using namespace testing;

class Replicas : public ::testing::Test {
 protected:
  Replicas() {
    site.add_queue("q", "1");
    start(first, "first");
    start(second, "second");
  }

  void start(std::optional<Replica>& replica, const std::string& identity) {
    replica.emplace(program, loop, site.config, FakeLoop::credentials("site"), identity);
    loop.run_for(100ms);
  }

  FakeLoop loop;
  FakeCluster site{loop, "site"};
  kube::Cluster* leaders_cluster = nullptr;
  const Program program{.name = "test",
                        .extend = [this](kube::Cluster& cluster, auto& /*core*/, auto& /*config*/) {
                          leaders_cluster = &cluster;
                          return nullptr;
                        }};
  std::optional<Replica> first;
  std::optional<Replica> second;
};

TEST_F(Replicas, AFollowerCanAnswerButDoesNotAct) {
  loop.run_for(1min);
  EXPECT_TRUE(first->leads());
  EXPECT_NE(second->core(), nullptr);
  first.reset();
  site.server.writes.clear();
  site.server.add(job("j", "q"));
  loop.run_for(12s);
  EXPECT_THAT(site.server.writes, ::testing::IsEmpty());
  loop.run_for(6s);
  EXPECT_FALSE(site.job_is_suspended("j"));
}

TEST_F(Replicas, OneGoesOnAnsweringWhileACacheThatCameLaterIsListed) {
  loop.run_for(1min);
  site.server.silent = true;
  const kube::Cache<Document> later(*leaders_cluster, {.kind = &kinds::kSecret});
  loop.run_for(1s);
  EXPECT_NE(first->core(), nullptr);
}

TEST_F(Replicas, TheLeaseNotesWhenNoReplicaWasThereForLong) {
  const auto led_since = [&] {
    const Json lease = site.server.list(kinds::kLease).at(0);
    return parse_time(lease.at("metadata.annotations")[annotation::kLedSince].str()).value();
  };
  const WallTime installed = led_since();
  loop.run_for(1h);
  first.reset();
  loop.run_for(1h);
  site.server.silent = true;
  loop.run_for(1h);
  site.server.silent = false;
  loop.run_for(1min);
  second.reset();
  loop.run_for(50s);
  start(first, "first");
  loop.run_for(1min);
  ASSERT_TRUE(first->leads());
  EXPECT_EQ(led_since(), installed);

  first.reset();
  loop.run_for(70s);
  const WallTime restarted = whole_seconds(loop.now().wall);
  start(first, "first");
  EXPECT_EQ(led_since(), restarted);
}

TEST_F(Replicas, AHandOverOrARestartInPlaceIsImmediate) {
  bool done = false;
  first->hand_over([&] { done = true; });
  loop.run_for(100ms);
  EXPECT_TRUE(done && second->leads() && !first->leads());
  start(second, "second");
  EXPECT_TRUE(second->leads());
}

TEST_F(Replicas, ALeaderThatCannotRenewStopsBeforeAnotherStarts) {
  site.server.intercept =
      [](const kube::Request& request) -> std::optional<Result<kube::Response>> {
    if (request.body.contains(R"("holderIdentity":"first")")) return refusal(500, "no");
    return {};
  };
  Duration leaderless{};
  for (int i = 0; i < 200; ++i) {
    loop.run_for(100ms);
    ASSERT_FALSE(first->leads() && second->leads());
    if (!first->leads() && !second->leads()) leaderless += 100ms;
  }
  EXPECT_TRUE(second->leads());
  EXPECT_GE(leaderless, 5s);
  EXPECT_NE(first->core(), nullptr);
}

TEST_F(Replicas, SomebodyLeadsAgainAfterAnOutage) {
  site.server.silent = true;
  loop.run_for(2min);
  EXPECT_FALSE(first->leads() || second->leads());
  site.server.silent = false;
  site.server.add(job("j", "q"));
  loop.run_for(1min);
  EXPECT_NE(first->leads(), second->leads());
  EXPECT_FALSE(site.job_is_suspended("j"));
}

}  // namespace
}  // namespace kferry::daemon
