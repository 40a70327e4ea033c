#include "common/base/json.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "common/api/testing/objects.h"

namespace kferry {
namespace {

using ::testing::HasSubstr;
using testing::yaml;

TEST(Json, PrintsWhatItParsedWithSortedKeys) {
  const auto json =
      Json::parse(R"({"b":[1,-2,1.5,true,null,"é\n"],"a":{},"n":9223372036854775807})");
  ASSERT_TRUE(json);
  EXPECT_EQ(json->dump(), R"({"a":{},"b":[1,-2,1.5,true,null,"é\n"],"n":9223372036854775807})");
}

TEST(Json, EachAsciiByteReadsRightAtEachPlaceOfAString) {
  for (size_t place = 0; place < 20; ++place) {
    for (int code = 1; code < 0x80; ++code) {
      std::string value(20, 'x');
      value[place] = static_cast<char>(code);
      EXPECT_EQ(Json::parse_own(Json(value).dump()).str(), value);
      const bool is_plain = code >= ' ' && code != '"' && code != '\\';
      EXPECT_EQ(Json::parse('"' + value + '"').has_value(), is_plain) << code << " at " << place;
    }
    EXPECT_FALSE(Json::parse('"' + std::string(place, 'x')));
  }
}

TEST(Json, TheLastOfARepeatedKeyCounts) {
  EXPECT_EQ(Json::parse(R"({"a":1,"b":0,"a":2})")->dump(), R"({"a":2,"b":0})");
}

TEST(Json, RefusesDeepNestingWithoutCrashing) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(Json::parse(nested(Json::kMaxDepth)));
  EXPECT_THAT(Json::parse(nested(Json::kMaxDepth + 1)).error().message, HasSubstr("nested deeper"));
  EXPECT_FALSE(Json::parse(nested(1'000'000)));
}

TEST(Json, RefusesWhatIsNotJson) {
  using namespace std::string_view_literals;
  for (const std::string_view text : {""sv, "{"sv, "{} x"sv, "{}\0x"sv, "\"\xff\""sv, "1e999"sv}) {
    EXPECT_FALSE(Json::parse(text)) << text;
  }
}

TEST(Json, ReadsAsciiAndOtherTextAlike) {
  const std::string members = R"("n":[-12,0.5,{}],"q":"a\"\\\u001F\n","z":[[],null]})";
  for (const std::string first : {R"({"a":"e",)", R"({"a":"é",)"}) {
    EXPECT_EQ(Json::parse(first + members)->dump(), first + members);
    EXPECT_FALSE(Json::parse(first + "\"raw\":\"\x1f\"}"));
  }
}

TEST(Json, LeavesOutOnlyTheFieldSetsOfWhatAServerSends) {
  const auto object = [](std::string_view field_set) {
    return fmt::format(
        R"({{"items":[{{"metadata":{{"managedFields":[{{"fieldsV1":{},"time":"t"}}]}},)"
        R"("spec":{{"managedFields":[{{"fieldsV1":{{"a":1}}}}]}}}}]}})",
        field_set);
  };
  const std::string whole = object(R"({"f:a":{".":{},"b":[1,"x",{"c":null}]},"k:\"}\\":{}})");
  EXPECT_EQ(Json::parse_served(whole)->dump(), object("null"));
  EXPECT_EQ(Json::parse(whole)->dump(), whole);
  EXPECT_EQ(Json::parse_served(object(R"({"f:é}":{}})"))->dump(), object("null"));
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_FALSE(Json::parse_served(whole.substr(0, size))) << size;
  EXPECT_FALSE(Json::parse_served(object(std::string(300, '[') + std::string(300, ']'))));
}

TEST(Json, DocumentsThatDifferHaveDifferentHashes) {
  std::set<size_t> hashes;
  const std::vector<std::string_view> texts{
      "null",    "false",        "true",         "0",
      "1",       "0.5",          R"("")",        R"("a")",
      "[]",      "{}",           "[[]]",         "[[],[]]",
      "[[[]]]",  "[0,1]",        "[1,0]",        "[[0],1]",
      "[[0,1]]", R"({"a":"b"})", R"({"b":"a"})", R"({"a":{"b":null}})"};
  for (const std::string_view text : texts) hashes.insert(Json::parse_own(text).hash(1));
  EXPECT_EQ(hashes.size(), texts.size());
}

TEST(Json, MistypedPartsReadAsEmpty) {
  const Json json = yaml("{a: 3, b: [x]}");
  EXPECT_EQ(json.at("a.b.c").str(), "");
  EXPECT_EQ(json["b"].integer(7), 7);
  EXPECT_TRUE(json["a"].items().empty());
  EXPECT_TRUE(json["b"].item(5).is_null());
}

TEST(Json, CanBeAssignedItsOwnPart) {
  Json json = yaml("{a: {b: [1, 2]}}");
  json = json["a"];
  json = std::move(json.edit("b"));
  EXPECT_EQ(json, yaml("[1, 2]"));
}

Json random_object(std::mt19937& random, int depth) {
  Json object = Json::object();
  for (const char* key : {"a", "b", "c"}) {
    const auto choice = random() % 4;
    if (choice == 1) object.edit(key) = static_cast<int>(random() % 2);
    if (choice == 2) object.edit(key).push(static_cast<int>(random() % 2));
    if (choice == 3 && depth > 0) object.edit(key) = random_object(random, depth - 1);
  }
  return object;
}

TEST(MergeDiff, TurnsOneObjectIntoTheOther) {
  std::mt19937 random(1);
  for (int i = 0; i < 500; ++i) {
    Json from = random_object(random, 3);
    const Json to = random_object(random, 3);
    EXPECT_EQ(merge_diff(from, to).empty(), from == to);
    merge_patch(from, merge_diff(from, to));
    ASSERT_EQ(from, to);
  }
}

TEST(Json, ReadsTheEdgesOfNumbersAndOfText) {
  EXPECT_EQ(Json::parse("[0, -7, 9223372036854775807, 9223372036854775808, 0.1, 0e-32, 1e-400]"),
            Json::array({0, -7, int64_t{INT64_MAX}, 0x1p63, 0.1, 0.0, 0.0}));
  EXPECT_EQ(Json::parse("[2e308]").error().message, "bad JSON at byte 1: the number is too large");
  EXPECT_EQ(Json::parse(R"("\ud7ff\udc00")"), Json("\uD7FF\uFFFD"));
}

}  // namespace
}  // namespace kferry
