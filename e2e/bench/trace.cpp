#include "e2e/bench/trace.h"
#include <array>
#include <cmath>
#include <set>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/tokenizer.hpp>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "common/base/text.h"

namespace kferry::bench {
namespace {

constexpr double kGreatestValue = 1e10;
constexpr int64_t kMostWorkers = 100;

std::vector<std::string> cells_of(const std::string& line) {
  std::vector<std::string> cells;
  const boost::escaped_list_separator<char> separator("", ",", "\"");
  for (const std::string& cell : boost::tokenizer(line, separator))
    cells.push_back(boost::trim_copy(cell));
  return cells;
}

std::optional<double> amount_in(std::string_view cell) {
  double value = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), value);
  const bool is_valid = error == std::errc() && end == cell.end();
  return is_valid && value >= 0 && value < kGreatestValue ? std::optional(value) : std::nullopt;
}

Duration seconds(double count) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(count));
}

}  // namespace

Result<void> Trace::add_tenant(std::string name, std::string_view csv) {
  constexpr std::array<std::string_view, 3> kColumns{"submission_time", "duration", "num_gpu"};
  if (csv.starts_with("\xEF\xBB\xBF")) csv.remove_prefix(3);
  if (csv.contains('\0')) return invalid("it is not UTF-8 text");
  std::vector<std::string> lines;
  boost::split(lines, boost::replace_all_copy(std::string(csv), "\r\n", "\n"),
               boost::is_any_of("\r\n"));
  std::vector<std::string> heading;
  for (size_t line = 0; line < lines.size(); ++line) {
    const std::vector<std::string> cells = cells_of(lines[line]);
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    const bool is_heading = heading.empty();
    if (is_heading) heading = cells;
    std::vector<double> values;
    for (const std::string_view column : kColumns) {
      const auto place = static_cast<size_t>(std::ranges::find(heading, column) - heading.begin());
      if (place == heading.size())
        return invalid("it has no column {}; columns are separated by commas", column);
      const std::optional<double> value =
          place < cells.size() ? amount_in(cells[place]) : std::nullopt;
      if (!value && !is_heading)
        return invalid("line {}: {} must be a number that is not negative", line + 1, column);
      values.push_back(value.value_or(0));
    }
    if (is_heading) continue;
    if (values[2] < 1 || values[2] != std::floor(values[2]))
      return invalid("line {}: num_gpu must be a whole number from 1", line + 1);
    jobs.push_back(
        {tenants.size(), seconds(values[0]), seconds(values[1]), static_cast<int64_t>(values[2])});
  }
  tenants.push_back(std::move(name));
  return {};
}

void Trace::put_in_order() {
  std::ranges::sort(jobs, {}, [](const Job& each) {
    return std::tuple(each.submitted, each.tenant, each.runs_for, each.gpus);
  });
  const Duration first = jobs.empty() ? Duration{} : jobs.front().submitted;
  for (Job& each : jobs) each.submitted -= first;
}

Result<Trace> Trace::read(const std::string& folder) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::filesystem::path& path = entry.path();
    if (lowercase(path.extension().string()) == ".csv" && !path.stem().string().starts_with('.'))
      files.insert(path);
  }
  Trace trace;
  for (const std::filesystem::path& file : files) {
    std::stringstream text;
    text << std::ifstream(file).rdbuf();
    if (const Result<void> added = trace.add_tenant(file.stem(), text.str()); !added)
      return within(file.string(), added.error());
  }
  if (trace.jobs.empty()) return invalid("{} has no CSV file with jobs", folder);
  trace.put_in_order();
  return trace;
}

Result<Fleet> Fleet::parse(std::string_view text) {
  Fleet fleet{std::string(text)};
  for (const std::string& part : cells_of(fleet.name)) {
    const size_t times = part.find('x');
    const int64_t count =
        times == std::string::npos ? 1 : parse_integer(part.substr(0, times)).value_or(0);
    const int64_t gpus = parse_integer(part.substr(times + 1)).value_or(0);
    if (count < 1 || count > kMostWorkers - std::ssize(fleet.gpus) || gpus < 1 || gpus > 100'000)
      return invalid("\"{}\" is no fleet of up to {} workers, such as 12x128 or 512,2x256", text,
                     kMostWorkers);
    fleet.gpus.insert(fleet.gpus.end(), static_cast<size_t>(count), gpus);
  }
  if (fleet.gpus.empty()) return invalid("the fleet is empty");
  return fleet;
}

}  // namespace kferry::bench
