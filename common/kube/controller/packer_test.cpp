#include "common/kube/controller/packer.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "common/kube/testing/fake_loop.h"

namespace kferry::kube {
namespace {

constexpr Archiver kOfStrings{
    .save = [](const void* text) { return *static_cast<const std::string*>(text); },
    .load = [](std::string_view bytes) -> std::shared_ptr<const void> {
      return std::make_shared<const std::string>(bytes);
    }};

class PackerTest : public ::testing::Test {
 protected:
  Cached<std::string> add(const std::string& text) {
    return Cached<std::string>(packer.add(std::make_shared<const std::string>(text)));
  }

  testing::FakeLoop loop;
  Packer packer{loop, kOfStrings};
};

TEST_F(PackerTest, AnObjectIsPackedSoonAfterEachUseAndReadsTheSame) {
  const Cached<std::string> cached = add("text");
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(*cached, "text");
    const std::weak_ptr<const std::string> unpacked = cached.share();
    loop.run_for(Packer::kInterval / 2);
    EXPECT_FALSE(unpacked.expired());
    loop.run_for(Packer::kInterval);
    EXPECT_TRUE(unpacked.expired());
  }
}

TEST_F(PackerTest, ReadingAllKeepsThemForThatTurnAndNoLonger) {
  std::vector<Cached<std::string>> all;
  all.reserve(1000);
  for (int i = 0; i < 1000; ++i) all.push_back(add(std::to_string(i)));
  loop.run_for(2 * Packer::kInterval);
  std::vector<std::weak_ptr<const std::string>> unpacked;
  unpacked.reserve(all.size());
  for (const Cached<std::string>& each : all) unpacked.emplace_back(each.share());
  const auto left = [&] {
    return std::ranges::count(unpacked, false, &std::weak_ptr<const std::string>::expired);
  };
  EXPECT_EQ(left(), 1000);
  loop.run_for(1ms);
  EXPECT_EQ(left(), Packer::kMostUnpacked);
}

TEST_F(PackerTest, ABriefReadLeavesAnObjectAsItWas) {
  const Cached<std::string> cached = add("text");
  std::weak_ptr<const std::string> unpacked;
  const auto read = [&] { unpacked = cached.share(); };
  cached.while_unpacked(read);
  EXPECT_FALSE(unpacked.expired());
  loop.run_for(2 * Packer::kInterval);
  cached.while_unpacked(read);
  EXPECT_TRUE(unpacked.expired());
  loop.run_for(2 * Packer::kInterval);
  EXPECT_EQ(*cached, "text");
}

TEST_F(PackerTest, ADetachedObjectIsUnpackedByItselfAndStaysSo) {
  const Cached<std::string> cached = add("text");
  loop.run_for(2 * Packer::kInterval);
  const Cached<std::string> detached = cached.detached();
  const std::weak_ptr<const std::string> unpacked = detached.share();
  EXPECT_NE(detached.get(), cached.get());
  loop.run_for(2 * Packer::kInterval);
  ASSERT_FALSE(unpacked.expired());
  EXPECT_EQ(*detached, "text");
}

}  // namespace
}  // namespace kferry::kube
