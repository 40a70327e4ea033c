// Reads YAML or JSON files as people save them, remembering where each key stood.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/base/json.h"

namespace kferry {

struct YamlDocument {
  static constexpr size_t kMaxBytes = size_t{4} << 20;
  // Counted with aliases expanded, which is what stops a small file from becoming a huge one.
  static constexpr size_t kMaxNodes = 200'000;
  static constexpr size_t kMaxDepth = 100;

  Json root;
  // From paths such as "integrations.frameworks[1]" to line numbers.
  std::map<std::string, int, std::less<>> lines;
};

// Errors give a line but never quote a value, since the file may hold credentials.
Result<YamlDocument> parse_yaml(std::string_view text);
// The same for a manifest, which may have several. Empty ones are left out.
Result<Json::Array> parse_yaml_documents(std::string_view text);

// As kubectl's `-o yaml`, with a newline at the end.
std::string print_yaml(const Json& json);

}  // namespace kferry
