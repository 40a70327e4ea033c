#include "manager/kubectl/console/log_feeds.h"

#include <gmock/gmock.h>

#include "common/base/text.h"

namespace kferry::kubectl::console {
namespace {

std::string bytes_of(const Json& piece) { return base64_decode(piece["data"].str()).value_or("?"); }

TEST(LogBuffer, GoesOnFromAnOffset) {
  LogBuffer buffer;
  buffer.append("one\n\xc3");
  EXPECT_EQ(bytes_of(buffer.read(0)), "one\n\xc3");
  buffer.append("\xa9\n");
  EXPECT_EQ(bytes_of(buffer.read(5)), "\xa9\n");
  EXPECT_EQ(bytes_of(buffer.read(99)), "");
}

TEST(LogBuffer, KeepsOnlyTheEndAndSaysSo) {
  constexpr size_t kMost = LogBuffer::kMostBytes;
  LogBuffer buffer;
  buffer.append(std::string(2 * kMost, 'a'));
  buffer.append("z");
  const Json piece = buffer.read(1);
  EXPECT_EQ(bytes_of(piece), std::string(kMost - 1, 'a') + "z");
  EXPECT_EQ(piece["skipped"].integer(), kMost);
  EXPECT_EQ(piece["next"].integer(), 2 * kMost + 1);
}

TEST(LogBuffer, ARemarkStandsBetweenTwoLogs) {
  LogBuffer buffer;
  buffer.remark("Waiting");
  buffer.append("here");
  buffer.remark("Following pod/b");
  EXPECT_EQ(buffer.read(0)["remark"].str(), "Following pod/b");
  buffer.append("there\n");
  EXPECT_EQ(bytes_of(buffer.read(0)), "here\n[kferry] Following pod/b\nthere\n");
}

}  // namespace
}  // namespace kferry::kubectl::console
