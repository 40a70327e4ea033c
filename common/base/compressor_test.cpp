#include "common/base/compressor.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

namespace kferry {
namespace {

std::string noise(std::mt19937& random, size_t size) {
  std::string text(size, '\0');
  for (char& each : text) each = static_cast<char>(random());
  return text;
}

size_t room_taken_by(const std::vector<Compressed>& all) {
  std::set<const std::string*> dictionaries;
  size_t bytes = 0;
  for (const Compressed& each : all) {
    bytes += each.bytes.size();
    if (dictionaries.insert(each.dictionary.get()).second) bytes += each.dictionary->size();
  }
  return bytes;
}

TEST(Compressor, GivesBackAnyTextWhateverCameBeforeAndAfter) {
  std::mt19937 random(1);
  Compressor compressor;
  std::vector<std::string> texts{""};
  std::vector<Compressed> all{compressor.compress("")};
  for (size_t i = 0; i < 300; ++i) {
    texts.push_back(texts[random() % texts.size()].substr(0, 70'000) +
                    noise(random, random() % (i % 50 == 0 ? 100'000 : 500)));
    all.push_back(compressor.compress(texts.back()));
  }
  for (size_t i = 0; i < all.size(); ++i) ASSERT_EQ(all[i].text(), texts[i]) << i;
}

TEST(Compressor, TextsOfSeveralFamiliesTakeATenthOfTheirSize) {
  std::mt19937 random(1);
  const std::vector families{noise(random, 4000), noise(random, 4000), noise(random, 4000)};
  Compressor compressor;
  std::vector<Compressed> all;
  all.reserve(1000);
  for (size_t i = 0; i < 1000; ++i)
    all.push_back(compressor.compress(fmt::format("{}{}", i, families[i % 3])));
  EXPECT_LT(room_taken_by(all), 1000 * 400U);
}

TEST(Compressor, TextsWithNothingInCommonTakeLittleMoreThanTheirSize) {
  std::mt19937 random(1);
  Compressor compressor;
  std::vector<Compressed> all;
  all.reserve(1000);
  for (size_t i = 0; i < 1000; ++i) all.push_back(compressor.compress(noise(random, 1000)));
  EXPECT_LT(room_taken_by(all), 1000 * 1400U);
}

}  // namespace
}  // namespace kferry
