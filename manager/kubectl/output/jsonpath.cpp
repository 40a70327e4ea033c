#include "manager/kubectl/output/jsonpath.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>

#include "common/base/text.h"

namespace kferry::kubectl {
namespace {

using Nodes = std::vector<const Json*>;
constexpr size_t kDeepestNesting = 20;

// Of the first of these characters outside quotes.
size_t find_unquoted(std::string_view text, std::string_view wanted) {
  char quote = 0;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') {
      ++i;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (depth == 0 && wanted.contains(c)) {
      return i;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else {
      depth += (c == '[' ? 1 : 0) - (c == ']' ? 1 : 0);
    }
  }
  return std::string_view::npos;
}

std::string trimmed(std::string_view text) { return boost::trim_copy(std::string(text)); }

bool is_quoted(std::string_view text) {
  return text.size() >= 2 && (text.front() == '"' || text.front() == '\'') &&
         text.back() == text.front();
}

std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '\\' && i + 1 < text.size();
    const char c = text[i += is_escape ? 1 : 0];
    const size_t special = is_escape ? std::string_view("ntr").find(c) : std::string_view::npos;
    plain += special == std::string_view::npos ? c : "\n\t\r"[special];
  }
  return plain;
}

std::string unquoted(std::string_view text) { return unescaped(text.substr(1, text.size() - 2)); }

Nodes children_of(const Nodes& nodes) {
  Nodes children;
  for (const Json* node : nodes) {
    for (const Json& item : node->items()) children.push_back(&item);
    for (const auto& [key, value] : node->members()) children.push_back(&value);
  }
  return children;
}

Nodes with_descendants(const Nodes& nodes) {
  Nodes all;
  for (const Json* node : nodes) {
    all.push_back(node);
    std::ranges::copy(with_descendants(children_of({node})), std::back_inserter(all));
  }
  return all;
}

Nodes members_named(const Nodes& nodes, std::string_view name) {
  Nodes found;
  for (const Json* node : nodes) {
    if (node->is_object() && !(*node)[name].is_null()) found.push_back(&(*node)[name]);
  }
  return found;
}

Result<Nodes> slice_of(const Nodes& nodes, std::string_view range) {
  const size_t colon = range.find(':');
  const std::string from = trimmed(range.substr(0, colon));
  const std::string to = colon == std::string_view::npos ? "" : trimmed(range.substr(colon + 1));
  if (range.empty() || (!from.empty() && !parse_integer(from)) ||
      (!to.empty() && !parse_integer(to)))
    return invalid("[{}] is not an index, a range, a quoted name, * or a filter", range);
  Nodes found;
  for (const Json* node : nodes) {
    const int64_t size = std::ssize(node->items());
    const auto index = [&](const std::string& text, int64_t otherwise) {
      const int64_t given = parse_integer(text).value_or(otherwise);
      return given < 0 ? size + given : std::min(given, size);
    };
    const int64_t first = index(from, 0);
    const int64_t end = colon == std::string_view::npos ? first + 1 : index(to, size);
    for (int64_t i = std::max<int64_t>(first, 0); i < std::min(end, size); ++i)
      found.push_back(&node->item(static_cast<size_t>(i)));
  }
  return found;
}

bool compare(const Json& left, std::string_view sign, const Json& right) {
  std::partial_ordering order =
      left == right ? std::partial_ordering::equivalent : std::partial_ordering::unordered;
  if (left.is_number() && right.is_number()) order = left.number() <=> right.number();
  if (left.is_string() && right.is_string()) order = left.str() <=> right.str();
  if (sign == "!=") return order != 0;
  return (order == 0 && sign.ends_with('=')) || (order < 0 && sign[0] == '<') ||
         (order > 0 && sign[0] == '>');
}

class Template {
 public:
  explicit Template(const Json& root) : root_(root) {}

  // Goes on to the template's end, or past the {end} of the range that it is in.
  Result<std::string> fill(std::string_view& text, const Json& current, size_t ranges) const {
    std::string filled;
    for (size_t open = 0; (open = text.find('{')) != std::string_view::npos;) {
      filled += text.substr(0, open);
      text.remove_prefix(open + 1);
      const size_t close = find_unquoted(text, "}");
      if (close == std::string_view::npos) return invalid("a {{ is not closed");
      const std::string action = trimmed(text.substr(0, close));
      text.remove_prefix(close + 1);
      if (action == "end")
        return ranges > 0 ? Result<std::string>(filled) : invalid("{{end}} has no {{range}}");
      filled +=
          TRY(action.starts_with("range ") ? fill_range(text, action.substr(6), current, ranges)
                                           : print(action, current));
    }
    if (ranges > 0) return invalid("{{range}} has no {{end}}");
    return filled.append(std::exchange(text, {}));
  }

 private:
  Result<std::string> fill_range(std::string_view& text, const std::string& path,
                                 const Json& current, size_t ranges) const {
    if (ranges == kDeepestNesting) return invalid("it has too many ranges in one another");
    const Nodes nodes = TRY(follow(trimmed(path), current));
    const std::string_view body = text;
    // This finds its end, also if there is nothing to go through.
    TRY(fill(text, Json(), ranges + 1));
    std::string filled;
    for (const Json* each : nodes) {
      std::string_view again = body;
      filled += TRY(fill(again, *each, ranges + 1));
    }
    return filled;
  }

  Result<std::string> print(const std::string& action, const Json& current) const {
    if (is_quoted(action)) return unquoted(action);
    const Nodes nodes = TRY(follow(action, current));
    std::vector<std::string> values;
    values.reserve(nodes.size());
    for (const Json* each : nodes)
      values.push_back(printable(each->is_string() ? each->str() : each->dump()));
    return join(values, " ");
  }

  Result<Nodes> follow(std::string_view path, const Json& current) const {
    Nodes nodes{path.starts_with('$') ? &root_ : &current};
    if (path.starts_with('$') || path.starts_with('@')) path.remove_prefix(1);
    while (!path.empty()) {
      const char step = path.front();
      path.remove_prefix(1);
      if (step == '[') {
        const size_t close = find_unquoted(path, "]");
        if (close == std::string_view::npos) return invalid("a [ is not closed");
        nodes = TRY(subscript(nodes, trimmed(path.substr(0, close))));
        path.remove_prefix(close + 1);
        continue;
      }
      if (step != '.') return invalid("expected . or [ before \"{}{}\"", step, path);
      if (path.starts_with('.')) {
        nodes = with_descendants(nodes);
        path.remove_prefix(1);
      }
      const std::string_view name = path.substr(0, find_unquoted(path, ".["));
      path.remove_prefix(name.size());
      if (!name.empty())
        nodes = name == "*" ? children_of(nodes) : members_named(nodes, unescaped(name));
    }
    return nodes;
  }

  Result<Nodes> subscript(const Nodes& nodes, std::string_view text) const {
    if (text == "*") return children_of(nodes);
    if (text.starts_with("?(") && text.ends_with(')'))
      return filter(nodes, text.substr(2, text.size() - 3));
    if (const size_t comma = find_unquoted(text, ","); comma != std::string_view::npos) {
      Nodes all = TRY(subscript(nodes, trimmed(text.substr(0, comma))));
      const Nodes more = TRY(subscript(nodes, trimmed(text.substr(comma + 1))));
      all.insert(all.end(), more.begin(), more.end());
      return all;
    }
    return is_quoted(text) ? members_named(nodes, unquoted(text)) : slice_of(nodes, text);
  }

  Result<Nodes> filter(const Nodes& nodes, std::string_view test) const {
    const size_t at = std::min(find_unquoted(test, "=!<>"), test.size());
    const std::string_view sign = test.substr(at, test.find_first_not_of("=!<>", at) - at);
    const std::string path = trimmed(test.substr(0, at));
    const std::string operand = trimmed(test.substr(at + sign.size()));
    const Result<Json> value = is_quoted(operand) ? Json(unquoted(operand)) : Json::parse(operand);
    constexpr std::array<std::string_view, 6> kSigns{"==", "!=", "<", "<=", ">", ">="};
    if (!sign.empty() && (std::ranges::count(kSigns, sign) == 0 || !value))
      return invalid("the filter ({}) does not compare with text, a number, true or false", test);
    TRY(follow(path, Json()));
    Nodes kept;
    for (const Json* each : children_of(nodes)) {
      const Nodes found = TRY(follow(path, *each));
      if (!found.empty() && (sign.empty() || compare(*found.front(), sign, *value)))
        kept.push_back(each);
    }
    return kept;
  }

  const Json& root_;
};

}  // namespace

Result<std::string> fill_template(std::string_view text, const Json& document) {
  return Template(document).fill(text, document, 0);
}

}  // namespace kferry::kubectl
