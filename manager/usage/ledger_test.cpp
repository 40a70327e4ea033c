#include <gmock/gmock.h>

#include <random>

#include "common/api/testing/objects.h"
#include "manager/usage/report.h"

namespace kferry::usage {
namespace {

using kferry::testing::kEpoch;
using ::testing::HasSubstr;

Row row_of(const std::string& day, const std::string& submitter) {
  return {day, "vision", submitter, "main", "main", "w1", "a100", "nvidia.com/gpu"};
}

// ConfigMaps, with the test in the place of the API server.
struct Stored {
  void apply(const Action& action) {
    if (action.verb == Action::Verb::Delete) {
      objects.erase(action.key.name);
      records.erase(action.key.name);
      return;
    }
    merge_patch(objects[action.key.name], action.body);
    records[action.key.name] = Record::decode(objects[action.key.name]);
  }

  Ledger at(WallTime now) const {
    Ledger ledger{"kueue-system", {}, now};
    for (const auto& [name, each] : records) ledger.records.push_back(&each);
    return ledger;
  }

  double hours() const {
    double sum = 0;
    for (const auto& [row, seconds] : totals_in(at(kEpoch).records, "").rows)
      sum += hours_in(seconds);
    return sum;
  }

  std::map<std::string, Json> objects;
  std::map<std::string, Record> records;
};

TEST(Ledger, HasEachAttemptOnceHoweverItsWritesAreCutShort) {
  std::mt19937 random(1);
  Stored stored;
  std::map<std::string, Uncounted> attempts;
  int total = 0;
  for (int round = 0; round < 12; ++round) {
    attempts.clear();
    for (int i = 0; i < 250; ++i, ++total) {
      attempts[std::to_string(total)].totals.add(
          row_of(day_of(kEpoch - random() % 3 * 24h), std::to_string(total)), {3600});
    }
    const auto is_shown = [&](const std::string& id) { return attempts.contains(id); };
    // As a new leader would, it tries them all again, also after it has succeeded.
    for (int successes = 0; successes < 2;) {
      std::vector<Action> writes = stored.at(kEpoch).count(attempts, is_shown).value();
      const size_t landing = random() % (writes.size() + 1);
      for (const Action& each : std::span(writes).first(landing)) stored.apply(each);
      successes += landing == writes.size() ? 1 : 0;
      ASSERT_EQ(stored.hours(), successes > 0 ? total : total - 250);
    }
  }
  EXPECT_EQ(stored.records.size(), 4U);
  EXPECT_EQ(stored.at(kEpoch).journal()->counted.size(), 250U);
  EXPECT_TRUE(stored.at(kEpoch + kRetention - 48h).expire().empty());
  EXPECT_EQ(stored.at(kEpoch + kRetention).expire().size(), 2U);
}

TEST(Ledger, LeavesAJournalThatItCannotReadAlone) {
  Stored stored;
  Json damaged = new_object(kinds::kConfigMap, {"kueue-system", "kferry-usage"});
  damaged.edit_at("data.header") = R"({"v":99})";
  stored.apply(create(kinds::kConfigMap, damaged, ""));
  EXPECT_THAT(stored.at(kEpoch).count({}, {}).error().message,
              HasSubstr("kueue-system/kferry-usage is damaged"));
}

TEST(Totals, KeepTheirSumWhenTheyMustFitIntoLessRoom) {
  Totals totals;
  for (int i = 0; i < 100; ++i) totals.add(row_of("2026-01-01", std::to_string(i)), {1, 2, 3});
  EXPECT_LE(totals.text_within(1000).size(), 1000U);
  EXPECT_EQ(totals.rows,
            (std::map<Row, ByOutcome>{{row_of("2026-01-01", "(several)"), {100, 200, 300, 0}}}));
}

TEST(Totals, AddToEncodedOnesAsToDecodedOnes) {
  std::mt19937 random(1);
  const auto some = [&] {
    Totals totals;
    for (size_t i = random() % 20; i > 0; --i)
      totals.add(row_of("2026-01-01", std::to_string(random() % 20)), {1.5, 0, 3});
    return totals;
  };
  for (int round = 0; round < 100; ++round) {
    Totals stored = some();
    const Totals more = some();
    const Json sum = more.added_to(stored.encode());
    stored.add(more);
    ASSERT_EQ(sum, stored.encode());
  }
}

TEST(Meter, SplitsAtMidnight) {
  const Meter meter{.since = kEpoch - 1h, .rates = {{{"a100", "gpu"}, 8}}};
  EXPECT_EQ(meter.until(kEpoch + 25h), (Meter::Seconds{{{"2025-12-31", "a100", "gpu"}, 8 * 3600},
                                                       {{"2026-01-01", "a100", "gpu"}, 8 * 86400},
                                                       {{"2026-01-02", "a100", "gpu"}, 8 * 3600}}));
}

TEST(UsageReport, GroupsAndPrices) {
  Totals totals;
  totals.add(row_of("2025-12-30", "ann"), {3600, 0, 7200});
  totals.add(row_of("2025-12-31", "bo"), {0, 3600, 0, 1800});
  totals.add(row_of("2026-01-01", "bo"), {3600});
  const Query query = Query::parse("3d", "2025-12-31", "Namespace, flavor", kEpoch).value();
  EXPECT_EQ(query.since, "2025-12-30");
  EXPECT_EQ(
      report_of(totals, query, {{{"a100", {{"nvidia.com/gpu", 2}}}}})["rows"].dump(),
      R"([{"cost":9.0,"failed":1.0,"flavor":"a100","lost":2.0,"namespace":"vision",)"
      R"("resource":"nvidia.com/gpu","running":0.5,"succeeded":1.0,"total":4.5,"unit":"hours"}])");
}

TEST(UsageReport, NamesWhatIsWrongWithAQuery) {
  const auto error_for = [](const char* since, const char* by) {
    return Query::parse(since, "", by, kEpoch).error().message;
  };
  for (const char* since : {"30", "1h", "0d", "2025-02-30", "01/03/2025"})
    EXPECT_THAT(error_for(since, ""), HasSubstr("since must be a date"));
  EXPECT_THAT(error_for("2026-02-01", ""), HasSubstr("is after"));
  EXPECT_THAT(error_for("", "team"), HasSubstr("only by day, namespace"));
}

}  // namespace
}  // namespace kferry::usage
