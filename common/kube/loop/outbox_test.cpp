#include "common/kube/loop/outbox.h"

#include <gtest/gtest.h>

#include <numeric>

namespace kferry::kube {
namespace {

TEST(Outbox, PassesTasksOnInOrderOnceItIsFullOrItsLoopHasHadItsTurn) {
  Loop from;
  Loop to;
  Outbox outbox(from, to);
  std::vector<size_t> all(Outbox::kMostTasks + 2);
  std::iota(all.begin(), all.end(), 0);
  std::vector<size_t> done;
  for (const size_t each : all) outbox.add([&done, each] { done.push_back(each); });
  to.poll();
  EXPECT_EQ(done.size(), Outbox::kMostTasks);
  from.poll();
  to.poll();
  EXPECT_EQ(done, all);
}

}  // namespace
}  // namespace kferry::kube
