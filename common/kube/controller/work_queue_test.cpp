#include "common/kube/controller/work_queue.h"

#include <gtest/gtest.h>

#include "common/kube/controller/walk.h"
#include "common/kube/testing/fake_loop.h"

namespace kferry::kube {
namespace {

class WorkQueueTest : public ::testing::Test {
 protected:
  const Key key{.name = "a"};
  testing::FakeLoop loop;
  WorkQueue queue{loop, [] {}};
};

TEST_F(WorkQueueTest, AKeyIsQueuedOnceAndNeverOutTwice) {
  queue.add(key);
  queue.add(key);
  EXPECT_EQ(queue.take(), key);
  queue.add(key);
  EXPECT_EQ(queue.take(), std::nullopt);
  queue.succeeded(key, {});
  EXPECT_EQ(queue.take(), key);
  queue.succeeded(key, {});
  EXPECT_EQ(queue.tracked(), 0U);
}

TEST_F(WorkQueueTest, TheEarliestWakeUpWins) {
  for (const Duration delay : {5s, 2s, 9s}) queue.add_after(key, delay);
  loop.run_for(1999ms);
  EXPECT_FALSE(queue.has_ready());
  loop.run_for(1ms);
  EXPECT_EQ(queue.take(), key);
}

TEST_F(WorkQueueTest, FailuresBackOffUpToALimit) {
  queue.add(key);
  for (int failures = 1; failures < 12; ++failures) {
    ASSERT_EQ(queue.take(), key);
    queue.failed(key, {});
    loop.run_for(std::min<Duration>(100ms * (1 << (failures - 1)), 30s) - 1ms);
    EXPECT_FALSE(queue.has_ready()) << failures;
    loop.run_for(1ms);
  }
}

TEST_F(WorkQueueTest, WorkUnderWayGoesFirstButDoesNotStarveNewWork) {
  const Key busy{.name = "busy"};
  queue.add(key);
  queue.add(busy);
  queue.add(busy, true);
  int turns = 0;
  for (; queue.take() == busy; ++turns) {
    queue.add(busy, true);
    queue.succeeded(busy, {});
  }
  EXPECT_GT(turns, 1);
  EXPECT_LT(turns, 20);
  EXPECT_EQ(queue.take(), busy);
  EXPECT_FALSE(queue.has_ready());
}

TEST(Walk, VisitsEveryKeyAfterItsLastStart) {
  testing::FakeLoop loop;
  std::set<Key> keys;
  for (size_t i = 0; i < 3 * kKeysPerWalkingTurn; ++i) keys.insert({.name = std::to_string(i)});
  std::map<Key, int> visits;
  std::optional<Walk> walk;
  walk.emplace(loop, keys, [&](const Key& key) {
    if (++visits[key] == 1 && key.name == "200") walk->start();
  });
  walk->start();
  loop.run_for(0s);
  for (const Key& key : keys) EXPECT_EQ(visits[key], 2) << key;
}

}  // namespace
}  // namespace kferry::kube
