// The writes that the daemons spend on one Job's life, as the API servers count them.
#include "common/base/text.h"
#include "common/kube/credentials/url.h"
#include "e2e/harness/fixture.h"
#include "e2e/harness/test_webhook.h"

namespace kferry::e2e {
namespace {

constexpr Kind kFlowSchema{"flowcontrol.apiserver.k8s.io", "v1", "FlowSchema", "flowschemas"};

// The server counts requests for each FlowSchema, refused ones too. These two take the daemons'
// writes in the test's namespace. The first keeps out queue status, which is written by the second
// and not by the Job.
void start_counting(TestCluster& cluster) {
  int precedence = 100;
  for (const auto& [name, resource] :
       {std::pair{"queues", "localqueues/status"}, {"writes", "*"}}) {
    const Json spec = yaml(fmt::format(R"(
matchingPrecedence: {}
priorityLevelConfiguration: {{name: workload-low}}
rules:
  - subjects: [{{kind: Group, group: {{name: "system:serviceaccounts:{}"}}}}]
    resourceRules:
      - verbs: [create, update, patch, delete, deletecollection]
        apiGroups: ["*"]
        resources: ["{}"]
        namespaces: [{}])",
                                       ++precedence, kSystemNamespace, resource, test_namespace()));
    eventually(cluster.create(cluster_scoped(kFlowSchema, name).with("spec", spec)),
               is_false("Dangling"));
  }
}

std::string text_at(const TestCluster& cluster, const std::string& path) {
  std::optional<Result<kube::Response>> answer;
  const std::unique_ptr<kube::Transport> transport = loop().connect(cluster.credentials());
  const kube::Handle pending = transport->send(
      {.path = path},
      {.on_done = [&](Result<kube::Response> response) { answer = std::move(response); }});
  eventually("the API server has sent " + path, [&] { return answer.has_value(); });
  if (!*answer) fail(answer->error().message);
  return std::move((*answer)->body);
}

bool has_managed_fields(const Ref& object) {
  return text_at(*object.cluster, kube::path_of(*object.kind, object.key))
      .contains("managedFields");
}

int writes_in(const TestCluster& cluster) {
  const std::string metrics = text_at(cluster, "/metrics");
  const size_t series = metrics.find(fmt::format(
      "apiserver_flowcontrol_dispatched_requests_total{{flow_schema=\"{}\"", scoped("writes")));
  return series == std::string::npos ? 0 : std::stoi(metrics.substr(metrics.find(' ', series)));
}

// How often the Job controller changes a status, and so how often that is mirrored, is a matter of
// timing. So the test takes its place, as the benchmark does.
std::optional<Json> take_over_jobs(const Json& request) {
  Json response = TestWebhook::allow();
  if (!writes("CREATE", kinds::kJob).holds(request)) return response;
  response.edit("patchType") = "JSONPatch";
  response.edit("patch") =
      base64_encode(R"([{"op": "add", "path": "/spec/managedBy", "value": "example.com/e2e"}])");
  return response;
}

void succeed(Json& status) {
  status = yaml(R"(
startTime: "2026-01-01T00:00:00Z"
completionTime: "2026-01-01T00:00:01Z"
succeeded: 1
conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}])");
}

struct Budget {
  const char* name;
  std::string policy;
  int writes;
};

class WritesOfOneJob : public Fixture, public testing::WithParamInterface<Budget> {};

TEST_P(WritesOfOneJob, StayWithinTheBudget) {
  add_worker_queues();
  const Queue queue = federate({.policy = GetParam().policy});
  const TestWebhook first(worker1, take_over_jobs);
  const TestWebhook second(worker2, take_over_jobs);
  for (TestCluster* cluster : {&hub, &worker1, &worker2}) start_counting(*cluster);

  const Ref train = submit(job("train"));
  const Ref copy = await_copy(train);
  eventually(copy, !suspended());
  eventually(train, !suspended());
  eventually(queue.cluster, workloads(0, 1, 1));
  EXPECT_TRUE(has_managed_fields(train));
  EXPECT_FALSE(has_managed_fields(copy));
  EXPECT_FALSE(has_managed_fields(train.workload().on(*copy.cluster)));
  copy.update_status(succeed);
  eventually(train, complete());
  eventually(train.workload(), is_true(condition::kFinished) && !has("metadata.finalizers.0"));
  // The removal of its copy is part of its life.
  eventually(train.workload().on(*copy.cluster), gone() || is_true(condition::kFinished));
  train.remove();
  await_empty_workers();
  eventually(queue.cluster, workloads(0, 0, 0));

  const int on_hub = writes_in(hub);
  const int on_first = writes_in(worker1);
  const int on_second = writes_in(worker2);
  EXPECT_LE(on_hub + on_first + on_second, GetParam().writes)
      << on_hub << " on the hub, " << on_first << " and " << on_second << " on the workers";
  // Every version of the Workloads is a daemon's, so a count that is lower has missed some.
  EXPECT_GE(on_hub, std::ssize(train.workload().versions()));
  EXPECT_GE(copy.cluster == &worker1 ? on_first : on_second,
            std::ssize(train.workload().on(*copy.cluster).versions()));
  RecordProperty("writes", on_hub + on_first + on_second);
}

INSTANTIATE_TEST_SUITE_P(With, WritesOfOneJob,
                         testing::Values(Budget{"NoPolicy", "", 22},
                                         Budget{"BestFit", "dispatcher: BestFit", 14}),
                         ByName());

}  // namespace
}  // namespace kferry::e2e
