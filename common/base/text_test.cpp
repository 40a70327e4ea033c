#include "common/base/text.h"

#include <gtest/gtest.h>

namespace kferry {
namespace {

TEST(Base64, GoesBothWaysAtEveryPadding) {
  for (const auto& [bytes, text] :
       {std::pair{"", ""}, {"a", "YQ=="}, {"ab", "YWI="}, {"abc", "YWJj"}}) {
    EXPECT_EQ(base64_encode(bytes), text);
    EXPECT_EQ(base64_decode(text), bytes);
  }
  EXPECT_EQ(base64_decode("YW\r\n Jj\n"), "abc");
  for (const char* bad : {"Y", "Y=Q=", "YQ=a", "!!!!", "===="})
    EXPECT_FALSE(base64_decode(bad)) << bad;
}

TEST(Printable, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("ok é\n\x1b[2J\xc2\x9b\xff\xe2"), R"(ok é\x0a\x1b[2J\xc2\x9b\xff\xe2)");
  EXPECT_EQ(printable("a\xe2\x80\xa8z"), R"(a\xe2\x80\xa8z)");
  const std::string right_to_left{'\xe2', '\x80', '\xae'};
  EXPECT_EQ(printable(right_to_left), R"(\xe2\x80\xae)");
}

TEST(Bounded, CutsBetweenCharacters) {
  EXPECT_EQ(bounded("ééé", 6), "ééé");
  EXPECT_EQ(bounded("éééé", 6), "é...");
  EXPECT_EQ(bounded("a\xff", 6), "a?");
}

}  // namespace
}  // namespace kferry
