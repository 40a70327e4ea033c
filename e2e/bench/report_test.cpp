#include "e2e/bench/report.h"

#include <gmock/gmock.h>

#include "e2e/bench/exposition.h"
#include "e2e/bench/sizes.h"

namespace kferry::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Summary, GoesByRank) {
  std::vector<double> samples;
  for (int i = 200; i > 0; --i) samples.push_back(i);
  const Summary summary = Summary::of(samples);
  EXPECT_THAT((std::vector{summary.least, summary.lower_quartile, summary.median,
                           summary.upper_quartile, summary.p99, summary.greatest}),
              ElementsAre(1, 50, 100.5, 150, 198, 200));
}

TEST(Exposition, GivesOneMetricsSamplesWhateverTheirLabelsHold) {
  const std::vector<Sample> samples = samples_of(R"(# HELP calls_total Calls
calls_total{path="a \"b\",c=} 9",verb="POST"} 1.5e+06
calls_total_bytes 7
calls_total 2
)",
                                                 "calls_total");
  ASSERT_EQ(samples.size(), 2U);
  EXPECT_EQ(samples[0].labels, (StringMap{{"path", R"(a "b",c=} 9)"}, {"verb", "POST"}}));
  EXPECT_EQ(samples[0].value, 1.5e6);
  EXPECT_EQ(samples[1].value, 2);
}

TEST(Exposition, BoundsTheP99OfWhatCameBetweenTwoReadings) {
  const auto reading = [](int fast, int all) {
    return buckets_of(fmt::format("t_bucket{{le=\"0.01\"}} {0}\nt_bucket{{le=\"0.1\"}} {1}\n"
                                  "t_bucket{{le=\"+Inf\"}} {1}\n",
                                  fast, all),
                      "t");
  };
  EXPECT_EQ(p99_bound(reading(0, 50), reading(99, 150)), 0.01);
  EXPECT_EQ(p99_bound(reading(0, 50), reading(98, 150)), 0.1);
  EXPECT_EQ(p99_bound(reading(0, 50), reading(0, 50)), std::nullopt);
}

TEST(Sizes, NameWhatIsWrong) {
  const auto parse = [](const std::string& word) { return Sizes::parse({&word, 1}); };
  EXPECT_EQ(parse("side-burst=7")->side_burst, 7);
  EXPECT_THAT(parse("brust=7").error().message, HasSubstr("no size \"brust\""));
  for (const char* word : {"burst=0", "burst=1k", "burst"}) {
    EXPECT_THAT(parse(word).error().message, HasSubstr("burst must be a whole number from 1"));
  }
}

TEST(Report, JudgesByKueuesFiguresOfTheSameRun) {
  Figures all;
  const auto add = [&](const char* contender, double throughput, double writes) {
    Figures own(contender);
    own.add(row::kSection, row::kThroughput, throughput);
    own.add(row::kSection, row::kWrites, writes);
    ASSERT_TRUE(all.take(Json::parse_own(own.encode().dump())));
  };
  const auto outcomes = [&] {
    std::vector<std::pair<double, bool>> found;
    for (const Verdict& verdict : judge(all)) found.emplace_back(verdict.bound, verdict.holds());
    return found;
  };
  using testing::Pair;
  add("kferry", 10, 22);
  add("bestfit", 19, 18.5);
  EXPECT_THAT(outcomes(), ElementsAre(Pair(14, false)));
  add("kueue", 4, 42);
  EXPECT_THAT(outcomes(), ElementsAre(Pair(14, false), Pair(18, true)));
  EXPECT_THAT(as_text(all), testing::ContainsRegex("at most 14 +MISSED"));
  EXPECT_THAT(as_text(all), testing::ContainsRegex("at least 18 +holds +24 +not reached"));
  EXPECT_THAT(as_plot(all), HasSubstr(">18.5</text>"));
}

}  // namespace
}  // namespace kferry::bench
