#include "manager/kubectl/console/job_feed.h"

#include <gmock/gmock.h>

#include "common/api/testing/objects.h"

namespace kferry::kubectl::console {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class JobFeedTest : public ::testing::Test {
 protected:
  void put(const std::string& name, uint64_t version) {
    Workload workload = pattern_;
    workload.meta.key.name = name;
    workload.meta.version = version;
    workloads[workload.meta.key] = std::move(workload);
  }

  // What a reader gets that has seen `since`.
  Json changes(const Json& since = {}) {
    feed_.update(workloads, [this](auto&&...) { return &owner; });
    return Json::parse_own(feed_.changes_since(since["revision"].integer()));
  }

  static std::vector<std::string> names(const Json& answer) {
    return answer["jobs"].strings_under("workload");
  }

  std::map<Key, Workload> workloads;
  report::OwnerState owner{.running = false};

 private:
  const Workload pattern_ =
      Workload::decode(testing::with(testing::make_workload("any", "main"), R"(
    metadata: {ownerReferences: [{apiVersion: batch/v1, kind: Job, name: train, uid: u, controller: true}]}
    status:
      admission: {clusterQueue: main}
      conditions: [{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True"}])"));
  JobFeed feed_;
};

TEST_F(JobFeedTest, GivesAllOnceAndThenWhatChanged) {
  for (const char* name : {"a", "b", "c"}) put(name, 1);
  const Json first = changes();
  EXPECT_TRUE(first["whole"].flag());
  EXPECT_THAT(names(first), ElementsAre("a", "b", "c"));
  EXPECT_THAT(names(changes(first)), IsEmpty());

  put("a", 2);
  workloads.erase({"team", "b"});
  const Json second = changes(first);
  EXPECT_FALSE(second["whole"].flag());
  EXPECT_THAT(names(second), ElementsAre("a"));
  EXPECT_THAT(second["removed"].strings(), ElementsAre("team/b"));

  put("b", 3);
  const Json third = changes(first);
  EXPECT_THAT(names(third), ElementsAre("a", "b"));
  EXPECT_THAT(third["removed"].strings(), IsEmpty());
}

TEST_F(JobFeedTest, APhaseChangesWithTheJobAlone) {
  put("a", 1);
  const Json first = changes();
  EXPECT_THAT(first["jobs"].strings_under("phase"), ElementsAre("Starting"));
  owner.running = true;
  EXPECT_THAT(changes(first)["jobs"].strings_under("phase"), ElementsAre("Running"));
}

TEST_F(JobFeedTest, AReaderThatMissedTooMuchStartsAgain) {
  for (size_t i = 0; i <= JobFeed::kMostRemovals; ++i) put(std::to_string(i), 1);
  const Json first = changes();
  workloads.clear();
  put("last", 1);
  const Json second = changes(first);
  EXPECT_TRUE(second["whole"].flag());
  EXPECT_THAT(names(second), ElementsAre("last"));
  EXPECT_FALSE(changes(second)["whole"].flag());
}

}  // namespace
}  // namespace kferry::kubectl::console
