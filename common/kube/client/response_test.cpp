#include "common/kube/client/response.h"

#include <gmock/gmock.h>

#include "common/kube/loop/log.h"
#include "common/kube/testing/fake_server.h"

namespace kferry::kube {
namespace {

using ::testing::ElementsAre;
using testing::refusal;

TEST(Response, OnlyAClearNoIsARejection) {
  using enum Failure;
  const std::pair<Response, Failure> cases[] = {
      {refusal(400, ""), Rejected},       {refusal(401, ""), Unavailable},
      {refusal(403, ""), Rejected},       {refusal(404, ""), NotFound},
      {refusal(409, ""), Conflict},       {refusal(409, "", "AlreadyExists"), AlreadyExists},
      {refusal(410, ""), Expired},        {refusal(422, ""), Rejected},
      {{429, "slow down"}, Unavailable},  {refusal(500, ""), OutcomeUnknown},
      {{200, "cut sho"}, OutcomeUnknown}, {{302, ""}, Unavailable},
  };
  for (const auto& [response, want] : cases) {
    EXPECT_EQ(interpret(response).error().kind, want) << response.status;
  }
}

TEST(Response, OnlyAStatusIsQuoted) {
  EXPECT_EQ(interpret(refusal(403, "not you")).error().message, "not you");
  EXPECT_EQ(interpret({502, R"({"message":"Bearer s3cret"})"}).error().message,
            "the server answered with HTTP status 502");
}

TEST(WatchDecoder, FindsTheSameEventsWhereverTheBytesAreCut) {
  const std::string_view bytes =
      "{\"type\":\"ADDED\",\"object\":1}\n\n{\"type\":\"DELETED\",\"object\":\"a\\nb\"}\n";
  for (size_t cut = 0; cut <= bytes.size(); ++cut) {
    std::vector<std::string> seen;
    const auto note = [&](std::string_view type, const Json& object) {
      seen.push_back(std::string(type) + object.dump());
    };
    WatchDecoder decoder;
    ASSERT_TRUE(decoder.feed(bytes.substr(0, cut), note));
    ASSERT_TRUE(decoder.feed(bytes.substr(cut), note));
    EXPECT_THAT(seen, ElementsAre("ADDED1", R"(DELETED"a\nb")"));
  }
}

TEST(WatchDecoder, StopsAtAnErrorOrAtNonsense) {
  const auto feed = [](std::string_view bytes) {
    return WatchDecoder().feed(bytes, [](std::string_view, const Json&) { FAIL(); }).error().kind;
  };
  EXPECT_EQ(feed("{\"type\":\"ERROR\",\"object\":{\"code\":410}}\n{}\n"), Failure::Expired);
  EXPECT_EQ(feed("<html>\n"), Failure::Invalid);
  EXPECT_EQ(feed(std::string(JsonLines::kMaxLineBytes + 1, ' ')), Failure::Invalid);
}

TEST(Log, AMessageCannotForgeALine) {
  const WallTime time(1001ms);
  EXPECT_EQ(log::format_line(log::Format::Text, time, log::Level::Warn, "a\nb"),
            R"(1970-01-01T00:00:01.001Z warn  a\x0ab)");
  EXPECT_EQ(log::format_line(log::Format::Json, time, log::Level::Info, "\"}"),
            R"({"level":"info","msg":"\"}","ts":"1970-01-01T00:00:01.001Z"})");
}

}  // namespace
}  // namespace kferry::kube
