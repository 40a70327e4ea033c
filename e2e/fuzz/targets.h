// What must hold for any bytes that reach one of our parsers.
#pragma once

#include <span>
#include <string_view>

namespace kferry::fuzz {

struct Target {
  std::string_view name;  // Also that of its folder in the corpus.
  // Throws std::logic_error, naming the property that the input breaks.
  void (*check)(std::string_view input);
};

std::span<const Target> targets();

}  // namespace kferry::fuzz
