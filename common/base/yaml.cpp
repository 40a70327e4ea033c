// Json to and from YAML, as json_text.cpp is to and from JSON.
#include "common/base/yaml.h"

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <deque>
#include <sstream>
#include <utility>

#include "common/base/text.h"

namespace kferry {
namespace {

// As it stands in the file. An alias is a second pointer to its anchor's node.
struct Node {
  enum class Type { Null, Plain, Quoted, List, Map };

  Type type = Type::Null;
  int line = 0;
  std::string text;
  std::vector<const Node*> children;  // A map's keys and values alternate.

  bool is_scalar() const { return type == Type::Plain || type == Type::Quoted; }
};

Error too_deep(int line) {
  return invalid("line {}: nested deeper than {} levels", line, YamlDocument::kMaxDepth).error();
}

// Takes the parser's events. yaml-cpp's own tree would be built whole before any limit applied.
// Throwing an Error is the only way to stop the parser.
class TreeBuilder final : public YAML::EventHandler {
 public:
  // Of the documents that are not empty.
  const std::vector<const Node*>& roots() const { return roots_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp finds empty documents for ever.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "unexpected character");
    }
  }
  void OnDocumentEnd() override { anchors_.clear(); }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(Node::Type::Null, mark, anchor);
  }
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    attach(found != anchors_.end() ? *found->second : nodes_.emplace_back());
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    add(tag == "?" ? Node::Type::Plain : Node::Type::Quoted, mark, anchor).text = value;
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back(&add(Node::Type::List, mark, anchor));
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back(&add(Node::Type::Map, mark, anchor));
  }
  void OnSequenceEnd() override { open_.pop_back(); }
  void OnMapEnd() override { open_.pop_back(); }

 private:
  Node& add(Node::Type type, const YAML::Mark& mark, YAML::anchor_t anchor) {
    Node& node = nodes_.emplace_back(type, mark.line + 1);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = &node;
    attach(node);
    return node;
  }

  void attach(const Node& node) {
    if (open_.size() > YamlDocument::kMaxDepth) throw too_deep(node.line);
    const bool is_key = !open_.empty() && open_.back()->type == Node::Type::Map &&
                        open_.back()->children.size() % 2 == 0;
    if (!is_key && ++values_ > YamlDocument::kMaxNodes) {
      throw invalid("line {}: too large: more than {} values", node.line, YamlDocument::kMaxNodes)
          .error();
    }
    if (!open_.empty()) {
      open_.back()->children.push_back(&node);
    } else if (node.type != Node::Type::Null) {
      roots_.push_back(&node);
    }
  }

  std::deque<Node> nodes_;
  std::vector<Node*> open_;
  std::map<YAML::anchor_t, const Node*> anchors_;
  std::vector<const Node*> roots_;
  size_t values_ = 0;
  int document_start_ = -1;
};

// Kubernetes reads YAML 1.1, where yes, no, on and off are booleans too.
std::optional<bool> parse_flag(std::string_view text) {
  for (const char* word : {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"}) {
    if (text == word) return true;
  }
  for (const char* word : {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"}) {
    if (text == word) return false;
  }
  return {};
}

Json typed_scalar(const Node& node) {
  const std::string& text = node.text;
  if (node.type == Node::Type::Quoted) return text;
  if (const std::optional<bool> flag = parse_flag(text)) return *flag;
  if (const std::optional<int64_t> integer = parse_integer(text)) return *integer;
  double real = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
  if (error == std::errc{} && end == text.data() + text.size() && std::isfinite(real)) return real;
  return text;
}

// Expands aliases and merge keys.
class Converter {
 public:
  explicit Converter(YamlDocument& document) : document_(document) {}

  Result<Json> convert(const Node& node, const std::string& path, size_t depth) {
    if (depth > YamlDocument::kMaxDepth) return std::unexpected(too_deep(node.line));
    bytes_ += path.size() + node.text.size();
    if (++nodes_ > YamlDocument::kMaxNodes || bytes_ > 8 * YamlDocument::kMaxBytes) {
      return invalid("line {}: too large once its aliases are expanded", node.line);
    }
    if (node.is_scalar()) return typed_scalar(node);
    if (node.type == Node::Type::Map) return convert_map(node, path, depth);
    if (node.type == Node::Type::Null) return Json();
    Json items = Json::array();
    for (const Node* item : node.children) {
      const std::string item_path = fmt::format("{}[{}]", path, items.items().size());
      document_.lines[item_path] = item->line;
      items.push(TRY(convert(*item, item_path, depth + 1)));
    }
    return items;
  }

 private:
  Result<Json> convert_map(const Node& node, const std::string& path, size_t depth) {
    std::map<std::string, Json> own;
    std::map<std::string, Json> inherited;
    for (size_t i = 0; i + 1 < node.children.size(); i += 2) {
      const Node& key = *node.children[i];
      const Node& content = *node.children[i + 1];
      if (!key.is_scalar()) return invalid("line {}: a key must be text", key.line);
      if (key.text == "<<" && key.type == Node::Type::Plain) {
        TRY(inherit(content, path, depth + 1, inherited));
        continue;
      }
      const std::string key_path = path.empty() ? key.text : fmt::format("{}.{}", path, key.text);
      Json value = TRY(convert(content, key_path, depth + 1));
      if (!own.emplace(key.text, std::move(value)).second) {
        return invalid("line {}: key \"{}\" appears twice", key.line, bounded(key_path, 100));
      }
      document_.lines[key_path] = key.line;
    }
    own.merge(inherited);
    return Json::object(
        Json::Object(std::make_move_iterator(own.begin()), std::make_move_iterator(own.end())));
  }

  // Of several maps, the first to have a key wins.
  Result<void> inherit(const Node& content, const std::string& path, size_t depth,
                       std::map<std::string, Json>& inherited) {
    const bool several = content.type == Node::Type::List;
    for (const Node* source : several ? content.children : std::vector{&content}) {
      const Json value = TRY(convert(*source, path, depth));
      if (!value.is_object() && !value.is_null()) {
        return invalid("line {}: << must be given a map, or a list of maps", source->line);
      }
      inherited.insert(value.members().begin(), value.members().end());
    }
    return {};
  }

  YamlDocument& document_;
  size_t nodes_ = 0;
  size_t bytes_ = 0;
};

// For the two mistakes that cannot be seen in an editor. The parser may stumble lines later.
std::string_view hint_for(std::string_view text) {
  if (text.contains("\u00A0")) return "; the file holds a no-break space";
  return text.contains("\n\t") || text.contains("\n  \t") ? "; indent with spaces, not tabs" : "";
}

// yaml-cpp quotes what would break the syntax, but not what would be read as another type.
bool needs_quotes(const std::string& text) {
  constexpr std::array kWords{"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
  return text.empty() || std::isalpha(static_cast<unsigned char>(text.front())) == 0 ||
         std::ranges::count(kWords, lowercase(text)) > 0 || printable(text) != text;
}

void emit_text(const std::string& text, YAML::Emitter& out) {
  if (needs_quotes(text)) out << YAML::DoubleQuoted;
  out << text;
}

void emit(const Json& json, YAML::Emitter& out) {
  if (json.is_object()) {
    if (json.empty()) out << YAML::Flow;
    out << YAML::BeginMap;
    for (const auto& [key, value] : json.members()) {
      emit_text(key, out);
      emit(value, out);
    }
    out << YAML::EndMap;
  } else if (json.is_array()) {
    if (json.empty()) out << YAML::Flow;
    out << YAML::BeginSeq;
    for (const Json& item : json.items()) emit(item, out);
    out << YAML::EndSeq;
  } else if (json.is_string()) {
    emit_text(json.str(), out);
  } else if (json.is_null()) {
    out << YAML::Null;
  } else {
    out << json.dump();
  }
}

Result<void> read_tree(std::string_view text, TreeBuilder& tree) {
  if (text.size() > YamlDocument::kMaxBytes) {
    return invalid("larger than {} MiB", YamlDocument::kMaxBytes >> 20);
  }
  // Within brackets, yaml-cpp reads to the end before it reports the first value.
  const auto marks =
      std::ranges::count_if(text, [](char c) { return c == ',' || c == '[' || c == '{'; });
  if (std::cmp_greater(marks, YamlDocument::kMaxNodes)) {
    return invalid("too large: more than {} values", YamlDocument::kMaxNodes);
  }
  try {
    std::istringstream stream{std::string(text)};
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(tree)) {
    }
  } catch (const Error& error) {
    return std::unexpected(error);
  } catch (const YAML::Exception& error) {
    // What follows a colon in yaml-cpp's messages is taken from the file.
    return invalid("line {}: not valid YAML: {}{}", error.mark.line + 1,
                   error.msg.substr(0, error.msg.find(':')), hint_for(text));
  }
  return {};
}

}  // namespace

std::string print_yaml(const Json& json) {
  YAML::Emitter out;
  emit(json, out);
  return std::string(out.c_str()) + "\n";
}

Result<YamlDocument> parse_yaml(std::string_view text) {
  TreeBuilder tree;
  TRY(read_tree(text, tree));
  if (tree.roots().size() > 1)
    return invalid("line {}: a second document begins; expected one", tree.roots()[1]->line);
  YamlDocument document;
  if (!tree.roots().empty())
    document.root = TRY(Converter(document).convert(*tree.roots().front(), "", 0));
  return document;
}

Result<Json::Array> parse_yaml_documents(std::string_view text) {
  TreeBuilder tree;
  TRY(read_tree(text, tree));
  YamlDocument unused;
  Converter converter(unused);
  Json::Array all;
  for (const Node* root : tree.roots()) all.push_back(TRY(converter.convert(*root, "", 0)));
  return all;
}

}  // namespace kferry
