#include "common/kube/loop/inbox.h"

#include <gtest/gtest.h>

#include <array>
#include <thread>

namespace kferry::kube {
namespace {

TEST(Inbox, RunsAllTasksOfEachThreadInOrder) {
  constexpr int kTasks = 5000;
  Loop loop;
  Inbox inbox(loop);
  std::array<int, 2> done{};
  const auto post_all = [&](size_t thread) {
    for (int i = 0; i < kTasks; ++i)
      inbox.post([&done, thread, i] { EXPECT_EQ(done[thread]++, i); });
  };
  const std::jthread first(post_all, 0);
  const std::jthread second(post_all, 1);
  loop.run_until([&] { return done == std::array{kTasks, kTasks}; });
}

TEST(Inbox, MayGoWithTasksThatItsLoopHasNotSeen) {
  Loop loop;
  const auto held = std::make_shared<bool>(false);
  Inbox(loop).post([held] { *held = true; });
  loop.poll();
  EXPECT_FALSE(*held);
  EXPECT_EQ(held.use_count(), 1);
}

}  // namespace
}  // namespace kferry::kube
