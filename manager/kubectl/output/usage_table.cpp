#include "manager/kubectl/output/usage_table.h"
#include <algorithm>

#include <boost/algorithm/string.hpp>

#include "common/base/text.h"

namespace kferry::kubectl {
namespace {

std::vector<std::string> name_columns(const Json& report) {
  std::vector<std::string> columns = report["by"].strings();
  columns.insert(columns.end(), {"resource", "unit"});
  return columns;
}

std::vector<std::string> number_columns(bool with_cost) {
  std::vector<std::string> columns{"succeeded", "failed", "lost", "running", "total"};
  if (with_cost) columns.emplace_back("cost");
  return columns;
}

bool would_be_converted(const std::string& name) {
  constexpr std::string_view kMonths = "jan feb mar apr may jun jul aug sep oct nov dec ";
  if (name.empty()) return false;
  const std::string lower = lowercase(name);
  const bool is_like_a_date = lower.size() > 3 && kMonths.contains(lower.substr(0, 3) + " ") &&
                              std::isdigit(static_cast<unsigned char>(lower.back())) != 0;
  return std::isalpha(static_cast<unsigned char>(name.front())) == 0 || is_like_a_date ||
         lower == "true" || lower == "false";
}

std::string csv_cell(const std::string& name) {
  const std::string text = printable(name);
  return fmt::format("\"{}{}\"", would_be_converted(text) ? "'" : "",
                     boost::replace_all_copy(text, "\"", "\"\""));
}

}  // namespace

std::string usage_table(const Json& report, const Style& style) {
  const Json::Array& all = report["rows"].items();
  const bool has_cost =
      std::ranges::any_of(all, [](const Json& each) { return each["cost"].is_number(); });
  std::vector<Row> rows(all.size() + 1);
  for (const std::string& column : name_columns(report)) {
    rows[0].emplace_back(boost::to_upper_copy(column));
    for (size_t i = 0; i < all.size(); ++i) rows[i + 1].push_back(or_dash(all[i][column].str()));
  }
  for (const std::string& column : number_columns(has_cost)) {
    std::vector<std::string> cells{boost::to_upper_copy(column)};
    for (const Json& each : all)
      cells.push_back(each[column].is_number() ? fmt::format("{:.2f}", each[column].number())
                                               : "-");
    const size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (size_t i = 0; i < cells.size(); ++i)
      rows[i].emplace_back(fmt::format("{:>{}}", cells[i], width)).may_wrap = false;
  }
  return Table(style).render(std::move(rows));
}

std::string usage_csv(const Json& report) {
  const std::vector<std::string> names = name_columns(report);
  const std::vector<std::string> numbers = number_columns(true);
  std::string text = fmt::format("{},{}\r\n", join(names, ","), join(numbers, ","));
  for (const Json& row : report["rows"].items()) {
    std::vector<std::string> cells;
    cells.reserve(names.size() + numbers.size());
    for (const std::string& column : names)
      cells.push_back(column == "day" ? printable(row[column].str()) : csv_cell(row[column].str()));
    for (const std::string& column : numbers)
      cells.push_back(row[column].is_number() ? fmt::format("{:.6f}", row[column].number()) : "");
    text += join(cells, ",") + "\r\n";
  }
  return text;
}

}  // namespace kferry::kubectl
