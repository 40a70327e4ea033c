#include <gmock/gmock.h>

#include "common/api/selector.h"

namespace kferry {
namespace {

TEST(SelectorText, HasTheFormsOfKubectl) {
  const StringMap labels{{"region", "eu"}, {"example.com/gpu", "a100"}};
  for (const char* text : {"", "region=eu", " region == eu ,\n example.com/gpu\n", "region!=us",
                           "region in (us, eu)", "zone notin (a)", "!spot"})
    EXPECT_TRUE(Selector::parse(text).value().matches(labels)) << text;
  for (const char* text : {"region=us", "region=eu,spot", "region notin (eu)", "!region"})
    EXPECT_FALSE(Selector::parse(text).value().matches(labels)) << text;
}

TEST(SelectorText, SaysWhatWasExpectedAndWhere) {
  for (const auto& [text, words] :
       {std::pair("region: eu", R"(expected =, !=, in or notin before ": eu")"),
        {"region in (eu", "expected ) at its end"},
        {"region=eu gpu=a100", "expected a comma"},
        {"=eu", "expected a label's name"}})
    EXPECT_THAT(Selector::parse(text).error().message, ::testing::HasSubstr(words));
}

}  // namespace
}  // namespace kferry
