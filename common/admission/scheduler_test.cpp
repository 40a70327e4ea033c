#include "common/admission/scheduler.h"

#include <gmock/gmock.h>

#include "common/api/testing/objects.h"

namespace kferry::admission {
namespace {

using namespace testing;
using ::testing::ElementsAre;

class SchedulerTest : public ::testing::Test {
 protected:
  SchedulerTest() {
    put<ResourceFlavor>(flavor("default"));
    put<LocalQueue>(local_queue("q", "q"));
  }

  template <typename T>
  void put(const Json& object) {
    scheduler.update(key_of(object), decoded<T>(object));
  }

  void submit(const std::string& name, const char* cpu, std::string_view changes = "") {
    Json object = with(workload(name, "q", cpu), changes);
    object.edit_at("metadata.resourceVersion") = std::to_string(names.size() + 1);
    put<Workload>(object);
    names.push_back(name);
  }

  void remove(const std::string& name) {
    scheduler.update({"team", name}, Scheduler::Ptr<Workload>());
  }

  std::vector<std::string> admitted() {
    EXPECT_FALSE(scheduler.schedule(1000));
    std::vector<std::string> found;
    for (const std::string& name : names) {
      if (scheduler.decision({"team", name}).admission) found.push_back(name);
    }
    return found;
  }

  Explanation why(const std::string& name) {
    admitted();
    return scheduler.decision({"team", name}).wait.value_or(Explanation{});
  }

  Scheduler scheduler;
  std::vector<std::string> names;
};

TEST_F(SchedulerTest, AdmitsByPriorityThenAge) {
  put<ClusterQueue>(cluster_queue("q", "1"));
  submit("z-old", "1");
  submit("a-new", "1");
  submit("urgent", "1", "spec: {priority: 1}");
  for (const char* next : {"urgent", "z-old", "a-new"}) {
    EXPECT_THAT(admitted(), ElementsAre(next));
    remove(next);
  }
  EXPECT_TRUE(scheduler.cluster_queue_tally("q").reserved_usage.empty());
}

TEST_F(SchedulerTest, OnlyAStrictQueueLetsItsHeadBlock) {
  put<ClusterQueue>(with(cluster_queue("q", "3"), "spec: {queueingStrategy: StrictFIFO}"));
  submit("a", "2");
  submit("b", "2");
  submit("c", "1");
  EXPECT_THAT(admitted(), ElementsAre("a"));
  remove("b");
  EXPECT_THAT(admitted(), ElementsAre("a", "c"));
}

TEST_F(SchedulerTest, SaysWhatKeepsAWorkloadOut) {
  submit("w", "2");
  EXPECT_EQ(why("w"), (Explanation{"Misconfigured", "ClusterQueue q doesn't exist"}));
  put<ClusterQueue>(with(cluster_queue("q", "2"), "spec: {stopPolicy: Hold}"));
  EXPECT_EQ(why("w"), (Explanation{"Suspended", "ClusterQueue q is inactive"}));
  put<ClusterQueue>(with(cluster_queue("q", "2"), "spec: {namespaceSelector: null}"));
  EXPECT_EQ(why("w").message, "workload namespace doesn't match ClusterQueue selector");
  put<ClusterQueue>(cluster_queue("q", "1"));
  EXPECT_EQ(why("w").reason, "ExceedsMaxQuota");
  put<ClusterQueue>(cluster_queue("q", "2"));
  EXPECT_THAT(admitted(), ElementsAre("w"));
}

TEST_F(SchedulerTest, AMalformedWorkloadFailsAlone) {
  put<ClusterQueue>(cluster_queue("q", "1"));
  submit("bad", "lots");
  submit("good", "1");
  EXPECT_THAT(admitted(), ElementsAre("good"));
  EXPECT_EQ(why("bad").message,
            "pod set main: container \"c\": resources.requests: cpu: \"lots\" is not a quantity "
            "such as 500m or 2Gi");
}

TEST_F(SchedulerTest, ALongLineCostsOneTryAndFewWrites) {
  put<ClusterQueue>(cluster_queue("q", "3"));
  submit("small", "1");
  for (int i = 0; i < 500; ++i) submit(fmt::format("w{}", i), "3");
  EXPECT_THAT(admitted(), ElementsAre("small"));
  EXPECT_EQ(why("w499").reason, "WaitingForQuota");
  scheduler.take_changes();
  remove("small");
  EXPECT_FALSE(scheduler.schedule(3));
  EXPECT_EQ(scheduler.take_changes().workloads.size(), 1 + Waitlist::kToldOfAmounts);
}

}  // namespace
}  // namespace kferry::admission
