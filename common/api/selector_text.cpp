// Label selectors as people type them.
#include <algorithm>
#include "common/api/selector.h"
#include "common/base/text.h"

namespace kferry {
namespace {

class SelectorReader {
 public:
  explicit SelectorReader(std::string_view text) : rest_(text) {}

  bool at_end() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.empty();
  }

  bool take(std::string_view sign) {
    if (at_end() || !rest_.starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  std::unexpected<Error> expected(std::string_view what) const {
    return invalid("expected {} {}", what,
                   rest_.empty() ? "at its end" : "before " + Json(bounded(rest_, 40)).dump());
  }

  Result<Requirement> requirement() {
    using enum Requirement::Operator;
    const bool is_negated = take("!");
    Requirement found{word(), is_negated ? DoesNotExist : Exists};
    if (found.key.empty()) return expected("a label's name");
    if (is_negated || at_end() || rest_.starts_with(',')) return found;
    if (const bool differs = take("!="); differs || take("==") || take("="))
      return Requirement{found.key, differs ? NotIn : In, {word()}};
    found.op = take("notin") ? NotIn : In;
    if (found.op == In && !take("in")) return expected("=, !=, in or notin");
    if (!take("(")) return expected("(");
    do {
      found.values.push_back(word());
    } while (take(","));
    if (!take(")")) return expected(")");
    return found;
  }

 private:
  std::string word() {
    if (at_end()) return "";
    const auto end = std::ranges::find_if_not(rest_, [](unsigned char each) {
      return std::isalnum(each) != 0 || std::string_view("-_./").contains(static_cast<char>(each));
    });
    std::string found(rest_.begin(), end);
    rest_.remove_prefix(found.size());
    return found;
  }

  std::string_view rest_;
};

}  // namespace

Result<Selector> Selector::parse(std::string_view text) {
  SelectorReader reader(text);
  Selector selector;
  while (!reader.at_end()) {
    selector.requirements.push_back(TRY(reader.requirement()));
    if (!reader.take(",") && !reader.at_end()) return reader.expected("a comma");
  }
  return selector;
}

}  // namespace kferry
