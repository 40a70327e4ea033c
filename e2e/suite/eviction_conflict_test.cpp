// Another writer changes a victim between the daemon's reading it and evicting it.
#include <set>

#include "common/api/text.h"
#include "common/serve/certificates.h"
#include "common/serve/http_server.h"
#include "e2e/suite/harness/quota_fixture.h"

namespace kferry::e2e {
namespace {

// A webhook that stops the first eviction in the test's namespace inside the API server.
//
// If the Workload changes meanwhile, the API server applies the patch to the new version and shows
// that to mutating webhooks before it answers 409. So this one also sees the conflict itself.
class Turnstile {
 public:
  explicit Turnstile(TestCluster& cluster) {
    const std::vector<std::string> hosts{"127.0.0.1"};
    const serve::Certificates certificates = serve::renew({}, hosts, loop().now().wall).value();
    server_ = serve::HttpServer::listen(
                  loop(), {.host = hosts[0]}, serve::HttpServer::Tls::On,
                  [this](const serve::HttpRequest& request) { return review(request); })
                  .value();
    server_->use_certificate(certificates.serving, certificates.serving_key).value();
    Json webhook = yaml(R"(
name: turnstile.example.com
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: Ignore
timeoutSeconds: 30
rules:
  - {apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], operations: [UPDATE], resources: [workloads/status]})");
    webhook.edit_at("namespaceSelector.matchLabels").edit("kubernetes.io/metadata.name") =
        test_namespace();
    webhook.edit_at("clientConfig.url") = fmt::format("https://{}:{}/", hosts[0], server_->port());
    webhook.edit_at("clientConfig.caBundle") = base64_encode(certificates.authorities);
    cluster.create(cluster_scoped(kinds::kWebhookConfiguration, "turnstile")
                       .with("webhooks", Json::Array(1, webhook)));
  }

  // A registration takes a moment to come into force. Empty writes show when it has.
  void await_in_force(const Ref& workload) const {
    const SteadyTime limit = loop().now().steady + kPatience;
    while (!called_) {
      if (loop().now().steady > limit) fail("the API server never called the webhook");
      workload.cluster->call(
          {Action::Verb::PatchStatus, workload.kind, workload.key, Json::object(), "probe"});
      pause(20ms);
    }
  }

  // Runs `interfere` while the eviction is held, and waits until that write has met its conflict.
  void force_conflict(const std::function<void()>& interfere) {
    eventually("an eviction is on its way", [&] { return !held_.empty(); });
    interfere();
    released_ = true;
    eventually("the eviction has met a conflict", [&] { return conflicts_ > 0; });
  }

  // The versions on which an eviction was attempted.
  const std::set<uint64_t>& attempts() const { return attempts_; }

 private:
  std::optional<serve::HttpResponse> review(const serve::HttpRequest& http) {
    called_ = true;
    const Json request = Json::parse(http.body).value_or(Json())["request"];
    const Check evicted = is_true(condition::kEvicted);
    if (evicted.holds(request["object"]) && !evicted.holds(request["oldObject"])) {
      const uint64_t read = version_of(request["object"]);
      const bool current = read == version_of(request["oldObject"]);
      if (current && held_.empty()) held_ = request["uid"].str();
      if (!released_ && held_ == request["uid"].str()) return {};
      if (current) attempts_.insert(read);
      if (!current && released_) ++conflicts_;
    }
    Json answer = yaml("{apiVersion: admission.k8s.io/v1, kind: AdmissionReview}");
    answer.edit("response") = Json::object({{"allowed", true}, {"uid", request["uid"]}});
    return serve::HttpResponse{.body = answer.dump(), .content_type = "application/json"};
  }

  bool called_ = false;
  // The UID of the review that is held.
  std::string held_;
  bool released_ = false;
  int conflicts_ = 0;
  std::set<uint64_t> attempts_;
  std::unique_ptr<serve::HttpServer> server_;
};

class EvictionConflict : public QuotaFixture {
 protected:
  void start_victim(const Queue& in) {
    queue = in;
    train = submit(job("train", {.priority_class = "low"}));
    victim = train.workload();
    eventually(train, counter("status.ready", 1));
    eventually(victim, is_true(condition::kPodsReady) || has("status.clusterName"));
    turnstile.await_in_force(victim);
  }

  void expect_one_eviction_despite_a_conflict(const std::string& reason, std::string_view words) {
    turnstile.force_conflict(
        [&] { victim.patch("metadata: {annotations: {touched: meanwhile}}"); });
    eventually(victim, is_true(condition::kEvicted) && !reserved());
    EXPECT_GE(turnstile.attempts().size(), 2U);
    always(victim, !is_true(condition::kEvicted) ||
                       (is_true(condition::kEvicted, reason) && says(condition::kEvicted, words) &&
                        evicted_once(reason) && annotated("touched", "meanwhile")));
    eventually(train, suspended() && counter("status.active", 0));
    expect_one_event(victim, "Normal", "EvictedDueTo" + reason, words);
  }

  void expect_one_preemption_despite_a_conflict() {
    const Ref urgent = submit(job("urgent", {.priority_class = "high"})).workload();
    const std::string message = "Preempted to accommodate a workload (UID: " +
                                decode_meta(eventually(urgent, exists())).uid;
    expect_one_eviction_despite_a_conflict("Preempted", message);
    eventually(urgent, admitted());
    currently(victim, is_true(condition::kPreempted, "InClusterQueue"));
    expect_one_event(victim, "Normal", "Preempted", message);
    expect_one_event(urgent, "Normal", "PreemptedWorkload", victim.key.text());
  }

  const QueueSpec room_for_one{.cpu = "100m",
                               .more = "preemption: {withinClusterQueue: LowerPriority}"};
  Turnstile turnstile{hub};
  Queue queue;
  Ref train;
  Ref victim;
};

TEST_F(EvictionConflict, DoesNotLoseAPreemption) {
  start_victim(add_queue(hub, room_for_one));
  expect_one_preemption_despite_a_conflict();
}

TEST_F(EvictionConflict, DoesNotLoseThePreemptionOfADispatchedJob) {
  add_worker_queues();
  start_victim(federate({.queue = room_for_one}));
  expect_one_preemption_despite_a_conflict();
}

TEST_F(EvictionConflict, DoesNotLoseTheEvictionFromADrainedQueue) {
  start_victim(add_queue(hub));
  queue.cluster.patch("spec: {stopPolicy: HoldAndDrain}");
  expect_one_eviction_despite_a_conflict("ClusterQueueStopped", "The ClusterQueue is stopped");
}

TEST_F(EvictionConflict, SparesAVictimThatHasFinishedMeanwhile) {
  start_victim(add_queue(hub, room_for_one));
  const Ref urgent = submit(job("urgent", {.priority_class = "high"})).workload();
  turnstile.force_conflict([&] {
    finish(train);
    eventually(train, complete());
    // The daemon would record this itself, were it not waiting for the answer to its eviction.
    victim.update_status([](Json& status) {
      Conditions conditions = Conditions::decode(status["conditions"]);
      conditions.set(condition::kFinished, true, "Succeeded", "Done", loop().now().wall, 0);
      status.edit("conditions") = conditions.encode();
    });
  });

  eventually(urgent, admitted());
  eventually(victim, !has_finalizer(finalizer::kInUse));
  always(victim, never_evicted() && !is_true(condition::kPreempted));
  expect_one_event(urgent, "Normal", "Admitted");
  EXPECT_TRUE(events_about(victim, "Preempted").empty());
  EXPECT_TRUE(events_about(victim, "EvictedDueToPreempted").empty());
  EXPECT_TRUE(events_about(urgent, "PreemptedWorkload").empty());
}

}  // namespace
}  // namespace kferry::e2e
