#include "common/kube/loop/read_timer.h"

#include <gtest/gtest.h>

#include "common/kube/testing/fake_loop.h"

namespace kferry::kube {
namespace {

class ReadTimerTest : public ::testing::Test {
 protected:
  Handle add(Duration wait, ReadTimer::Turn turn, char name) {
    return timer.add(wait, turn, [this, name] { reads += name; });
  }

  testing::FakeLoop loop;
  ReadTimer timer{loop};
  std::string reads;
};

TEST_F(ReadTimerTest, LaterReadersJoinTheFirstAndAnswersComeBeforeEvents) {
  const Handle events = add(20ms, ReadTimer::Turn::Events, 'e');
  loop.run_for(19ms);
  const Handle answers = add(20ms, ReadTimer::Turn::Answers, 'a');
  EXPECT_EQ(reads, "");
  loop.run_for(1ms);
  EXPECT_EQ(reads, "ae");
}

TEST_F(ReadTimerTest, AReaderMayCancelAnotherAndWaitAgain) {
  Handle other = add(20ms, ReadTimer::Turn::Events, 'o');
  Handle own;
  own = timer.add(20ms, ReadTimer::Turn::Answers, [&] {
    other.reset();
    own = add(30ms, ReadTimer::Turn::Answers, 'a');
  });
  loop.run_for(49ms);
  EXPECT_EQ(reads, "");
  loop.run_for(1ms);
  EXPECT_EQ(reads, "a");
}

}  // namespace
}  // namespace kferry::kube
