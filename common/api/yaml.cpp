#include "common/api/yaml.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "common/api/meta.h"
#include "common/api/text.h"

namespace kferry {
namespace {

Json typed_scalar(const YAML::Node& node) {
  const std::string& text = node.Scalar();
  const bool plain = node.Tag() == "?";
  if (!plain) return text;
  // Kubernetes reads YAML 1.1, where yes, no, on and off are booleans too.
  if (bool flag = false; YAML::convert<bool>::decode(node, flag) && text.size() > 1) return flag;
  if (const std::optional<int64_t> integer = parse_integer(text)) return *integer;
  double real = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
  if (error == std::errc{} && end == text.data() + text.size() && std::isfinite(real)) return real;
  return text;
}

class Converter {
 public:
  explicit Converter(YamlDocument& document) : document_(document) {}

  Result<Json> convert(const YAML::Node& node, const std::string& path, size_t depth) {
    const int line = node.Mark().line + 1;
    if (depth > YamlDocument::kMaxDepth) {
      return invalid("line {}: nested deeper than {} levels", line, YamlDocument::kMaxDepth);
    }
    bytes_ += path.size() + (node.IsScalar() ? node.Scalar().size() : 0);
    if (++nodes_ > YamlDocument::kMaxNodes || bytes_ > 8 * YamlDocument::kMaxBytes) {
      return invalid("line {}: too large once its aliases are expanded", line);
    }
    if (node.IsScalar()) return typed_scalar(node);
    if (node.IsMap()) return convert_map(node, path, depth);
    if (!node.IsSequence()) return Json();
    Json items = Json::array();
    for (const YAML::Node& item : node) {
      const std::string item_path = fmt::format("{}[{}]", path, items.items().size());
      document_.lines[item_path] = item.Mark().line + 1;
      Result<Json> value = convert(item, item_path, depth + 1);
      if (!value) return value;
      items.push(std::move(*value));
    }
    return items;
  }

 private:
  Result<Json> convert_map(const YAML::Node& node, const std::string& path, size_t depth) {
    std::map<std::string, Json> own;
    Json::Array inherited;
    for (const auto& entry : node) {
      const int line = entry.first.Mark().line + 1;
      if (!entry.first.IsScalar()) return invalid("line {}: a key must be text", line);
      const std::string& key = entry.first.Scalar();
      const bool merge = key == "<<";
      std::string key_path = path;
      if (!merge) key_path += (path.empty() ? "" : ".") + key;
      Result<Json> value = convert(entry.second, key_path, depth + 1);
      if (!value) return value;
      if (merge) {
        inherited = value->is_array() ? value->items() : Json::Array(1, *value);
      } else if (own.emplace(key, std::move(*value)).second) {
        document_.lines[key_path] = line;
      } else {
        return invalid("line {}: key \"{}\" appears twice", line, bounded(key_path, 100));
      }
    }
    for (const Json& source : inherited)
      own.insert(source.members().begin(), source.members().end());
    return Json::object(
        Json::Object(std::make_move_iterator(own.begin()), std::make_move_iterator(own.end())));
  }

  YamlDocument& document_;
  size_t nodes_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

Result<YamlDocument> parse_yaml(std::string_view text) {
  if (text.size() > YamlDocument::kMaxBytes) {
    return invalid("larger than {} MiB", YamlDocument::kMaxBytes >> 20);
  }
  try {
    std::vector<YAML::Node> roots;
    for (const YAML::Node& root : YAML::LoadAll(std::string(text))) {
      if (!root.IsNull()) roots.push_back(root);
    }
    if (roots.size() > 1) {
      return invalid("line {}: a second document begins; expected one", roots[1].Mark().line + 1);
    }
    YamlDocument document;
    if (roots.empty()) return document;
    Result<Json> root = Converter(document).convert(roots.front(), "", 0);
    if (!root) return std::unexpected(root.error());
    document.root = std::move(*root);
    return document;
  } catch (const YAML::Exception& error) {
    // What follows a colon in yaml-cpp's messages is taken from the file.
    return invalid("line {}: not valid YAML: {}", error.mark.line + 1,
                   error.msg.substr(0, error.msg.find(':')));
  }
}

}  // namespace kferry
