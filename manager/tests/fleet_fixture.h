// A hub under BestFit, and any number of workers that run the whole agent, on fake servers.
#pragma once

#include <deque>

#include "manager/tests/federation_fixture.h"
#include "worker-agent/agent.h"

namespace kferry::testing {

struct FakeFleet {
  // The config lists only the first, and the policy selects all.
  explicit FakeFleet(size_t size, std::string_view policy = "{}") {
    hub.server.add(with(new_object(kinds::kAdmissionCheck, {.name = "multikueue"}), R"(spec:
  controllerName: kueue.x-k8s.io/multikueue
  parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: workers})"));
    hub.server.add(
        with(new_object(kinds::kMultiKueueConfig, {.name = "workers"}), "spec: {clusters: [w00]}"));
    hub.server.add(with(with(new_object(kinds::kDispatchPolicy, {.name = "workers"}),
                             "spec: {workerSelector: {matchLabels: {fleet: ours}}}"),
                        fmt::format("spec: {}", policy)));
    hub.add_queue("federated", "1000",
                  "spec: {admissionChecksStrategy: {admissionChecks: [{name: multikueue}]}}");
    for (size_t i = 0; i < size; ++i) join();
    hub.start();
    loop.run_for(15s);
  }

  static std::string name_of(size_t number) { return fmt::format("w{:02}", number); }

  FakeCluster& join(std::string_view fleet = "ours") {
    const std::string name = name_of(workers.size());
    FakeCluster& worker = workers.emplace_back(loop, name, agent::start);
    worker.add_queue("federated", "4");
    worker.server.add(node("n", "8"));
    worker.start();
    const std::string kubeconfig = fmt::format(R"(
contexts: [{{name: x, context: {{cluster: x, user: x}}}}]
clusters: [{{name: x, cluster: {{server: "https://{}"}}}}]
users: [{{name: x, user: {{token: x}}}}])",
                                               name);
    hub.server.add(with(new_object(kinds::kSecret, {"kueue-system", name}),
                        fmt::format("data: {{kubeconfig: {}}}", base64_encode(kubeconfig))));
    hub.server.add(
        with(new_object(kinds::kMultiKueueCluster, {.name = name}), fmt::format(R"(
metadata: {{labels: {{fleet: {}}}}}
spec: {{clusterSource: {{kubeConfig: {{location: {}}}}}}})",
                                                                                fleet, name)));
    return worker;
  }

  void submit(const std::string& name, std::string_view cpu = "1") {
    hub.server.add(Clusters::federated_job(name, cpu));
    loop.run_for(1s);
  }

  std::string cluster_of(const std::string& job) const {
    return hub.workload(job).status.cluster_name;
  }

  void complete(FakeCluster& worker, const std::string& job) const {
    worker.change(kinds::kJob, job,
                  fmt::format(R"(status:
  {{active: 0, succeeded: 1, startTime: "{0}", completionTime: "{0}",
   conditions: [{{type: Complete, status: "True", lastTransitionTime: "{0}"}}]}})",
                              format_time(loop.now().wall)));
  }

  // Since the last call, without the status that is written by the second.
  static std::vector<std::string> take_writes(FakeCluster& site) {
    std::vector<std::string> writes = std::exchange(site.server.writes, {});
    std::erase_if(writes, [](const std::string& write) {
      return write.contains("queues/") || write.contains("clusters/") || write.contains("/leases");
    });
    return writes;
  }

  FakeLoop loop;
  std::deque<FakeCluster> workers;
  FakeCluster hub{loop, "hub",
                  [](kube::Cluster& cluster, core::Controllers& core, const Config& config) {
                    return std::make_shared<manager::Manager>(cluster, core, config);
                  }};
};

}  // namespace kferry::testing
