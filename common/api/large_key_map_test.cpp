#include "common/api/large_key_map.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace kferry {
namespace {

TEST(LargeKeyMap, HoldsWhatAMapDoesAndMovesNoEntry) {
  std::mt19937 random(1);
  LargeKeyMap<int> map;
  std::map<Key, const int*> model;
  for (int i = 0; i < 5000; ++i) {
    const Key key{std::to_string(random() % 3), std::to_string(random() % 400)};
    ASSERT_EQ(map.contains(key), model.contains(key));
    if (random() % 3 == 0) {
      map.erase(key);
      model.erase(key);
    } else {
      ASSERT_EQ(model.try_emplace(key, &map[key]).first->second, &map.at(key));
    }
  }
  std::map<Key, const int*> listed;
  for (const auto& [key, value] : std::as_const(map)) listed[key] = &value;
  EXPECT_EQ(listed, model);
  EXPECT_EQ(map.size(), model.size());
}

}  // namespace
}  // namespace kferry
