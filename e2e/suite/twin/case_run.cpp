#include "e2e/suite/twin/case_run.h"

#include <gtest/gtest.h>

#include "common/api/names.h"
#include "e2e/suite/twin/actions.h"

namespace kferry::e2e::twin {
namespace {

// Only a failing case waits this long. A step may take two back-offs, or a slow stop.
constexpr Duration kTimeToRest = 120s;
// From when the plain twin has come to rest.
constexpr Duration kTimeToAgree = 60s;

Side side_of(const Manifest& manifest, TestCluster& front, TestCluster& real) {
  const Key key = key_of(manifest.json);
  return {front.ref(*manifest.kind, key), real.ref(*manifest.kind, key)};
}

Json queued_in_main(Json object) {
  object.edit_at("metadata.labels").edit(label::kQueueName) = "main";
  return object;
}

}  // namespace

CaseRun::CaseRun(Case drawn, const Clusters& clusters)
    : case_(std::move(drawn)),
      plain_(side_of(case_.manifest, clusters.plain, clusters.plain)),
      other_(side_of(case_.manifest, clusters.front, clusters.real)) {}

void CaseRun::advance() {
  const Result<void> result = proceed();
  if (result) return;
  report(result.error().message);
  ended_ = true;
}

Result<void> CaseRun::proceed() {
  if (taken_ == 0) return take_next_step();
  if (Result<void> order = check_order_of_deletion(); !order) return order;
  // Agreement on a deletion means that the object has gone, so its order has been checked.
  if (twins_agree()) {
    if (taken_ < case_.steps.size()) return take_next_step();
    ended_ = passed_ = true;
    return {};
  }
  if (loop().now().steady < deadline_) return {};
  if (is_at_rest(plain_, summarise(plain_, step()), step().rest)) {
    if (has_lingering_pods(other_)) return invalid("the second twin has Pods that do not go");
    return invalid("the twins differ");
  }
  return invalid("the plain twin is not at rest with {} Pods and {}, which is a fault of the test",
                 step().rest.running, step().rest.status.dump());
}

Result<void> CaseRun::take_next_step() {
  ++taken_;
  deadline_ = loop().now().steady + kTimeToRest;
  plain_has_rested_ = false;
  versions_compared_ = 0;
  if (step().refused) return federated() ? expect_refusal() : Result<void>();

  if (const Result<Ref> done = take_step(plain_, step(), case_.manifest); !done) {
    return within("the plain twin did not take the step", done.error());
  }
  Manifest manifest = case_.manifest;
  Step own = step();
  if (federated()) {
    manifest.json = queued_in_main(manifest.json);
    if (own.argument == case_.manifest.json) own.argument = manifest.json;
  }
  const Result<Ref> done = take_step(other_, own, manifest);
  if (!done) return within("only the plain twin took the step", done.error());
  const bool deletes = own.verb == Verb::Delete || own.verb == Verb::DeletePod;
  // A Deployment has no copy: its Pods do.
  const bool has_copy = federated() && done->kind != &kinds::kDeployment;
  if (deletes && (has_copy || done->kind == &kinds::kPod || own.argument == "Foreground"))
    outlasting_ = *done;
  return {};
}

Result<void> CaseRun::expect_refusal() const {
  const Result<Ref> done = take_step(other_, step(), case_.manifest);
  if (done) return invalid("the hub did not refuse the step");
  if (done.error().kind != Failure::Rejected) return within("no refusal", done.error());
  return {};
}

// The watches of two clusters are in no order, so this asks the server. A Pod that it says is live
// was so when the object went.
Result<void> CaseRun::check_order_of_deletion() {
  if (!outlasting_ || !outlasting_->versions().back().is_null()) return {};
  const Ref went = *std::exchange(outlasting_, std::nullopt);
  for (const Ref& each : live_pods({other_.real.cluster, went.kind, went.key})) {
    if (is_live(each.fetch())) return invalid("{} went while {} ran", went.text(), each.text());
  }
  return {};
}

bool CaseRun::twins_agree() {
  const size_t versions = plain_.versions_seen() + other_.versions_seen();
  if (std::exchange(versions_compared_, versions) == versions) return false;
  const Json plain = summarise(plain_, step());
  if (!is_at_rest(plain_, plain, step().rest)) return false;
  if (!std::exchange(plain_has_rested_, true)) deadline_ = loop().now().steady + kTimeToAgree;
  // Equal summaries say nothing of Pods that have ended and are still to be counted or to go.
  return plain == summarise(other_, step()) && !has_lingering_pods(other_);
}

void CaseRun::report(const std::string& problem) const {
  std::string steps;
  for (size_t i = 0; i < case_.steps.size(); ++i) {
    steps += fmt::format("{} {}. {}\n", i + 1 == taken_ ? ">" : " ", i + 1, case_.steps[i].text());
  }
  const Json plain = summarise(plain_, step());
  const Json other = summarise(other_, step());
  ADD_FAILURE() << fmt::format(
      "KFERRY_TWIN_SEED={} KFERRY_TWIN_ONLY={}, step {}: {}\n{}Manifest: {}\nSteps:\n{}"
      "The plain twin: {}\nThe other twin: {}",
      case_.seed, case_.number, taken_, problem, differences(plain, other),
      case_.manifest.json.dump(), steps, plain.dump(), other.dump());
}

}  // namespace kferry::e2e::twin
