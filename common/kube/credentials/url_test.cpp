#include "common/kube/credentials/url.h"

#include <gtest/gtest.h>

namespace kferry::kube {
namespace {

TEST(UrlEscape, LeavesNothingThatAPathOrQueryWouldRead) {
  EXPECT_EQ(url_escape("a-b.c/d?e=f&g é"), "a-b.c%2Fd%3Fe%3Df%26g%20%C3%A9");
}

TEST(UrlUnescape, GivesBackEveryByte) {
  std::string bytes;
  for (int i = 0; i < 256; ++i) bytes += static_cast<char>(i);
  EXPECT_EQ(url_unescape(url_escape(bytes)), bytes);
  EXPECT_EQ(url_unescape(std::string_view("unread").substr(0, 0)), "");
}

}  // namespace
}  // namespace kferry::kube
