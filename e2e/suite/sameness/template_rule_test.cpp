// The first patch releases of Kubernetes 1.36 refuse a change of a Job's template until the Job has
// the condition Suspended. A webhook plays that rule, and holds the condition back meanwhile.
#include "e2e/harness/fallback_fixture.h"
#include "e2e/harness/test_webhook.h"

namespace kferry::e2e {
namespace {

class Early136 : public FallbackFixture {
 protected:
  std::optional<Json> review(const Json& request) {
    const Json& before = request["oldObject"];
    const Json& after = request["object"];
    if (request.at("kind.kind").str() != "Job" || before.is_null() ||
        before.at("spec.managedBy").str() == kMultiKueue ||
        condition_is_true(before.at("status.conditions"), "Suspended"))
      return TestWebhook::allow();
    if (before.at("spec.template") != after.at("spec.template")) {
      ++refusals;
      return TestWebhook::deny(422, "spec.template: field is immutable");
    }
    if (refusals == 0 && condition_is_true(after.at("status.conditions"), "Suspended")) return {};
    return TestWebhook::allow();
  }

  void expect_a_quiet_start(const Ref& train, TestCluster& where) {
    eventually(train, counter("status.ready", 1));
    EXPECT_GT(refusals, 0);
    always(train.workload(), !evictions("RejectedByHub", 1) && !evictions("AdmissionCheck", 1));
    const Json events = where.call(read(kinds::kEvent, {test_namespace(), ""}, "list Events"));
    for (const Json& event : events["items"].items())
      EXPECT_NE(event["reason"].str(), "WriteRefused") << event;
  }

  int refusals = 0;
};

TEST_F(Early136, ACopyStartsWithoutAWarning) {
  add_queue(worker1);
  federate({.clusters = {"worker-1"}});
  const TestWebhook rule(
      worker1, [this](const Json& request) { return review(request); }, TestWebhook::Writers::All);
  expect_a_quiet_start(submit(job("train")), worker1);
}

TEST_F(Early136, AStandInIsNotRejected) {
  federate_with_fallback();
  const TestWebhook rule(
      hub, [this](const Json& request) { return review(request); }, TestWebhook::Writers::All);
  expect_a_quiet_start(submit(job("train")), hub);
}

}  // namespace
}  // namespace kferry::e2e
