// A cluster as one test sees it: calls that return when they are done, a record of every version,
// and removal of what the test made. A call that fails ends the test, unless it is named try_*.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/api/plan.h"
#include "e2e/harness/manifests.h"
#include "e2e/harness/recorder.h"

namespace kferry::kube {
class Client;
}

namespace kferry::e2e {

class TestCluster;

// Names an object that may or may not exist. Writes return once the record shows them.
struct Ref {
  TestCluster* cluster = nullptr;
  const Kind* kind = nullptr;
  Key key;

  // The last version that was recorded, or null.
  Json now() const;
  // Asks the server, for when the order of events in two clusters matters. Null if it is missing.
  Json fetch(Where where = Where::current()) const;
  const Versions& versions() const;
  // How many objects have borne this name.
  size_t incarnations() const;
  std::string text() const;

  // What has the same name in another cluster.
  Ref on(TestCluster& other) const;
  // The Workload that Kueue would make for this job.
  Ref workload(Where where = Where::current()) const;
  // Every Pod that a Job, Deployment or StatefulSet of this name has had here.
  std::vector<Ref> pods() const;

  Result<Json> try_patch(std::string_view yaml_patch) const;
  void patch(std::string_view yaml_patch, Where where = Where::current()) const;
  // Through the subresource, as `kubectl scale` and autoscalers do.
  Result<Json> try_scale(int replicas) const;
  // Reads, changes and writes, starting again after a conflict.
  void update(const std::function<void(Json&)>& change, Where where = Where::current()) const;
  void update_status(const std::function<void(Json&)>& change,
                     Where where = Where::current()) const;
  void remove(Where where = Where::current()) const;
};

class TestCluster {
 public:
  // `name` is a context of the suite's kubeconfig.
  explicit TestCluster(std::string name);
  ~TestCluster();
  TestCluster(const TestCluster&) = delete;
  TestCluster& operator=(const TestCluster&) = delete;

  const std::string& name() const { return name_; }
  const kube::Credentials& credentials() const { return credentials_; }
  // Of Kubernetes, such as 34.
  int64_t minor_version();
  const Recorder& recorder() const { return recorder_; }

  Ref ref(const Kind& kind, const Key& key);
  // The Jobs, Pods or Workloads that the test's namespace has ever had, or has now.
  std::vector<Ref> ever(const Kind& kind);
  std::vector<Ref> present(const Kind& kind);

  Ref create(const Manifest& manifest, Where where = Where::current());
  Result<Json> try_create(const Manifest& manifest);
  Result<Json> try_call(const Action& action, std::string_view subresource = "");
  Json call(const Action& action, Where where = Where::current());
  // Sends them side by side, and returns the answers in the same order. An object that is gone
  // already counts as deleted.
  std::vector<Json> call_all(const std::vector<Action>& actions, Where where = Where::current());

  // Puts the label on every node until the test ends.
  void label_nodes(const std::string& key, const std::string& value);
  // Runs after the test's objects have been deleted.
  void at_end(std::function<void()> step) { last_steps_.push_back(std::move(step)); }

 private:
  void delete_work();
  void delete_the_rest();

  std::string name_;
  kube::Credentials credentials_;
  std::unique_ptr<kube::Client> client_;
  Recorder recorder_;
  std::vector<Ref> created_;
  std::vector<std::function<void()>> last_steps_;
};

}  // namespace kferry::e2e
