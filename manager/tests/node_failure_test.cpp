// The end of a copy that has lost a node.
#include "manager/tests/federation_fixture.h"

namespace kferry::testing {
namespace {

using LostNode = FederationTest;

TEST_F(LostNode, ItsOtherPodsGetTheirGracePeriodFromALateDeletion) {
  submit(federated_job("j"));
  w1.server.has_controllers = true;
  w1.server.intercept = [](const kube::Request& request) -> std::optional<Result<kube::Response>> {
    if (request.method == "DELETE") return refusal(500, "not now");
    return {};
  };
  w1.change_workload("j",
                     "status: {schedulingStats: {evictions: [{reason: NodeFailures, count: 1}]}}");
  hub.change_workload("j", "spec: {active: false}");
  settle();
  w1.change(kinds::kJob, "j",
            R"(status: {active: 0, conditions: [{type: Suspended, status: "True"}]})");
  loop.run_for(2min);
  w1.server.intercept = nullptr;
  const auto is_there = [&] { return !w1.get(kinds::kJob, "j").is_null(); };
  for (int i = 0; i < 60 && is_there() && !decode_meta(w1.get(kinds::kJob, "j")).deleting; ++i)
    loop.run_for(1s);
  loop.run_for(30s);
  EXPECT_TRUE(is_there());
  loop.run_for(10s);
  EXPECT_FALSE(is_there());
}

}  // namespace
}  // namespace kferry::testing
