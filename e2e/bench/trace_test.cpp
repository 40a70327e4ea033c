#include "e2e/bench/trace.h"

#include <gmock/gmock.h>

namespace kferry::bench {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Trace, ReadsAFileHoweverItWasSaved) {
  for (const char* csv :
       {"job_id,submission_time,duration,num_gpu\na,170,60,8\nb,100,30,1",
        "\xEF\xBB\xBFsubmission_time,duration,num_gpu\r\n170,60,8\r\n100,30,1\r\n\r\n",
        "\n\"num_gpu\", duration,job_id,submission_time\r8.0, 60,\"a,b\",170\r1,30,c,100\r,,,\r"}) {
    Trace trace;
    ASSERT_TRUE(trace.add_tenant("vision", csv)) << csv;
    trace.put_in_order();
    ASSERT_EQ(trace.jobs.size(), 2U) << csv;
    EXPECT_EQ(trace.jobs[0].submitted, 0s);
    EXPECT_EQ(trace.jobs[1].submitted, 70s);
    EXPECT_EQ(trace.jobs[1].runs_for, 60s);
    EXPECT_EQ(trace.jobs[1].gpus, 8);
  }
}

TEST(Trace, NamesWhatIsWrong) {
  const auto error_in = [](const std::string& csv) {
    return Trace().add_tenant("vision", csv).error().message;
  };
  const std::string heading = "submission_time,duration,num_gpu\n";
  EXPECT_THAT(error_in("submission_time;duration;num_gpu\n"), HasSubstr("separated by commas"));
  EXPECT_THAT(error_in(heading + "1,2,3\n1,long,3"), HasSubstr("line 3: duration"));
  EXPECT_THAT(error_in(heading + "1,2"), HasSubstr("line 2: num_gpu"));
  EXPECT_THAT(error_in(heading + "1,2,0.5"), HasSubstr("whole number"));
}

TEST(Fleet, HasWorkersOfTheGivenSizes) {
  EXPECT_THAT(Fleet::parse("512,2x256")->gpus, ElementsAre(512, 256, 256));
  for (const char* text : {"", "x8", "2x", "101x8", "large"}) EXPECT_FALSE(Fleet::parse(text));
}

}  // namespace
}  // namespace kferry::bench
