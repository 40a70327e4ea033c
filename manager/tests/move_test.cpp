// A job is asked to move right after its new worker was set up, or after a refusal's cause has
// gone.
#include "manager/tests/federation_fixture.h"

namespace kferry::testing {
namespace {

using ::testing::Contains;
using ::testing::Not;

class Move : public FederationTest {
 protected:
  void run_on_w1() {
    w2.remove(kinds::kLocalQueue, "federated");
    submit(federated_job("j"));
    ASSERT_EQ(hub.workload("j").status.cluster_name, "w1");
  }

  void add_queue_to_w2() { w2.server.add(local_queue("federated", "federated")); }

  void ask() { hub.change(kinds::kJob, "j", "metadata: {annotations: {kferry.io/move-to: w2}}"); }

  void expect_outcome(std::string_view worker) {
    loop.run_for(4s);
    EXPECT_EQ(hub.workload("j").status.cluster_name, worker);
    EXPECT_EQ(decode_meta(hub.get(kinds::kJob, "j")).annotation(annotation::kMoveTo), "");
  }
};

TEST_F(Move, IsNotRefusedForAQueueThatTheHubSeesAMomentLater) {
  run_on_w1();
  ask();
  loop.run_for(1s);
  add_queue_to_w2();
  expect_outcome("w2");
  EXPECT_THAT(hub.event_reasons(kinds::kJob), Not(Contains("MoveRefused")));
}

TEST_F(Move, IsNotRefusedWhileTheWorkerOpensTheNamespace) {
  bool is_open = false;
  run_on_w1();
  w2.server.add(new_object(kinds::kNamespace, {.name = std::string(kTeam)}));
  w2.server.intercept = [&](const kube::Request& request) -> std::optional<Result<kube::Response>> {
    const FakeServer::Target target(request.path);
    const bool is_hubs = target.option("labelSelector").starts_with(label::kOrigin);
    if (is_hubs && (target.key.ns.empty() || !is_open)) return refusal(403, "forbidden");
    return {};
  };
  hub.kill();
  hub.start();
  loop.run_for(1min);

  add_queue_to_w2();
  ask();
  loop.run_for(100ms);
  is_open = true;
  expect_outcome("w2");
}

TEST_F(Move, OfAJobThatWaitsIsNotRefusedForAQueueThatComesAMomentLater) {
  w2.remove(kinds::kLocalQueue, "federated");
  submit(federated_job("blocker", "4"));
  submit(federated_job("j"));
  ask();
  loop.run_for(1s);
  add_queue_to_w2();
  loop.run_for(1s);
  EXPECT_THAT(hub.event_reasons(kinds::kJob), Not(Contains("MoveRefused")));
  expect_outcome("w2");
}

TEST_F(Move, IsRefusedForWhatLasts) {
  run_on_w1();
  ask();
  expect_outcome("w1");
  EXPECT_THAT(hub.event_reasons(kinds::kJob), Contains("MoveRefused"));
  EXPECT_EQ(copies_made(kinds::kJob), 1U);
}

class MoveAgain : public Move, public ::testing::WithParamInterface<std::string> {};

TEST_P(MoveAgain, IsNotRefusedForWhatTheWorkerSaidBefore) {
  run_on_w1();
  add_queue_to_w2();
  w2.server.intercept = [](const kube::Request& request) -> std::optional<Result<kube::Response>> {
    if (request.path.ends_with(GetParam() + "?dryRun=All")) return refusal(403, "not today");
    return {};
  };
  ask();
  expect_outcome("w1");

  w2.server.intercept = nullptr;
  ask();
  expect_outcome("w2");
}

INSTANTIATE_TEST_SUITE_P(Of, MoveAgain, ::testing::Values("workloads", "jobs"));

}  // namespace
}  // namespace kferry::testing
