#include "manager/kubectl/output/jsonpath.h"

#include <gtest/gtest.h>

namespace kferry::kubectl {
namespace {

const Json kJobs = Json::parse_own(R"({"kind": "List", "items": [
  {"job": "a", "gpus": 8, "labels": {"x.io/y": "z"}, "ok": true},
  {"job": "b}\u001b", "gpus": 0, "labels": {}},
  {"job": "c", "gpus": 2}]})");

TEST(JsonPath, FillsKubectlsTemplates) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"kind: {.kind}.", "kind: List."},
      {"{.items[*].gpus}", "8 0 2"},
      {"{$.items[0]['job','gpus']}", "a 8"},
      {"{.items[-1].job}{.items[7].job}{.nothing.here}", "c"},
      {"{.items[1:].gpus}|{.items[:1].gpus}|{.items[0,2].job}", "0 2|8|a c"},
      {"{..gpus}", "8 0 2"},
      {R"({.items[0].labels.x\.io/y} {.items[0].labels})", R"(z {"x.io/y":"z"})"},
      {R"({range .items[?(@.gpus > 0)]}{.job}{"\t"}{@.gpus}{'\n'}{end}!)", "a\t8\nc\t2\n!"},
      {R"({.items[?(@.job=="c")].gpus} {.items[?(@.ok)].job} {.items[?(@.job != 'a')].gpus})",
       "2 a 0 2"},
      {"{range .none[*]}{range .x}never{end}{end}after", "after"},
      {"{.items[1].job}", R"(b}\x1b)"},
  };
  for (const auto& [text, want] : cases) EXPECT_EQ(fill_template(text, kJobs), want) << text;
}

TEST(JsonPath, NamesAMistakeEvenWithoutADocument) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"{.items", "a { is not closed"},
      {"{range .items[*]}{.job}", "{range} has no {end}"},
      {"{end}", "{end} has no {range}"},
      {"{items}", R"(expected . or [ before "items")"},
      {"{.items[x]}", "[x] is not an index, a range, a quoted name, * or a filter"},
      {"{.items[?(@.a = b)]}",
       "the filter (@.a = b) does not compare with text, a number, true or false"},
  };
  for (const auto& [text, want] : cases)
    EXPECT_EQ(fill_template(text, Json()).error().message, want);
}

}  // namespace
}  // namespace kferry::kubectl
