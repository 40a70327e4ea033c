// The page's files. The build makes them from manager/console, and defines this there.
#pragma once

#include <span>
#include <string_view>

namespace kferry::kubectl::console {

struct Asset {
  std::string_view path;  // Such as /index.html.
  std::span<const unsigned char> bytes;
};

std::span<const Asset> assets();

}  // namespace kferry::kubectl::console
