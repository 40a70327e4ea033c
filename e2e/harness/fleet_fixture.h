// For tests of how the hub shares out its workers.
#pragma once

#include "e2e/harness/researcher_fixture.h"

namespace kferry::e2e {

inline Manifest limited_to(int seconds, Manifest work) {
  work.json.edit_at("metadata.labels").edit("kueue.x-k8s.io/max-exec-time-seconds") =
      std::to_string(seconds);
  return work;
}

class FleetFixture : public ResearcherFixture {
 protected:
  // Submits it, and returns once it runs there.
  Ref run_on(TestCluster& worker, const Manifest& work, Where where = Where::current()) {
    Ref submitted = submit(work, where);
    await_running(submitted.on(worker), where);
    eventually(submitted.workload(), admitted(), kPatience, where);
    return submitted;
  }

  static void end(const Ref& work, TestCluster& worker, Where where = Where::current()) {
    finish(work.on(worker), where);
    eventually(work, complete(), kPatience, where);
  }

  Ref dispatch_rules() { return hub.ref(kinds::kDispatchPolicy, {.name = scoped("dispatch")}); }

  // Until the test ends.
  void label_worker(const std::string& name, const std::string& labels) {
    const Ref cluster = hub.ref(kinds::kMultiKueueCluster, {.name = name});
    const Json before = cluster.fetch().at("metadata.labels");
    hub.at_end([=] { cluster.update([&](Json& it) { it.edit_at("metadata.labels") = before; }); });
    cluster.patch(fmt::format("metadata: {{labels: {}}}", labels));
  }

  User admin;
};

}  // namespace kferry::e2e
