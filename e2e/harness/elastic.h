// What tests of elastic jobs share.
#pragma once

#include "e2e/harness/quota_fixture.h"

namespace kferry::e2e {

Manifest elastic(const Manifest& work);
// A Job that keeps `pods` Pods running, and has many more to run.
Manifest elastic_job(std::string_view name, const Work& work);
void resize(const Ref& job, int pods, Where where = Where::current());

// Of the test's live Pods in that cluster. With a name, only that Job's.
struct PodTally {
  size_t running = 0;
  size_t gated = 0;
  bool operator==(const PodTally&) const = default;
};
PodTally tally_pods(TestCluster& cluster, std::string_view job = "");
void await_pods(TestCluster& cluster, PodTally wanted, Where where = Where::current());

}  // namespace kferry::e2e
