#include "e2e/bench/report.h"

#include <algorithm>
#include <array>

#include "common/base/text.h"
#include "e2e/bench/trace.h"

namespace kferry::bench {
namespace {

using Row = std::vector<std::string>;

// For BestFit, which is the chart's policy.
struct Goal {
  enum class Unit { Plain, TimesKueues, ShareOfKueues };

  std::string_view name;
  double floor;
  double goal;
  Unit unit = Unit::Plain;
  bool is_better_higher = false;
};

using enum Goal::Unit;
constexpr std::array kGoals{Goal{row::kWrites, 14, 12},
                            Goal{row::kThroughput, 4.5, 6, TimesKueues, true},
                            Goal{row::kStart, 3.5, 5, ShareOfKueues},
                            Goal{row::kFinish, 15, 15, ShareOfKueues},
                            Goal{row::kCpu, 12, 20, ShareOfKueues},
                            Goal{row::kMemory, 7, 10, ShareOfKueues},
                            Goal{row::kDistance, 0.8, 0.95, Plain, true},
                            Goal{row::kFleetCpu, 1.5, 1.1},
                            Goal{row::kFleetTurn, 5, 5}};

// In multiples of AllAtOnce's figure on the same fleet.
constexpr std::array kTraceGoals{std::pair(row::kLargeMean, 0.5), std::pair(row::kLargeP95, 0.5),
                                 std::pair(row::kOthersMean, 1.5)};

double median_of(const Figure& figure) { return Summary::of(figure.samples).median; }

std::optional<Verdict> judge_by(const Goal& goal, const Figure& ours, const Figures& figures) {
  const Figure* theirs = figures.find("kueue", row::kSection, goal.name);
  if (ours.contender != "bestfit" || ours.name != goal.name) return {};
  if (goal.unit != Plain && (theirs == nullptr || ours.section != row::kSection)) return {};
  const auto bound = [&](double factor) {
    if (goal.unit == Plain) return factor;
    return goal.unit == TimesKueues ? median_of(*theirs) * factor : median_of(*theirs) / factor;
  };
  return Verdict{ours.contender,        ours.name,       median_of(ours), bound(goal.floor),
                 goal.is_better_higher, bound(goal.goal)};
}

void add_once(Row& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

std::string aligned(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& cells : rows) {
    for (size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const Row& cells : rows) {
    std::string line = fmt::format("{:<{}}", cells[0], widths[0]);
    for (size_t i = 1; i < cells.size(); ++i) line += fmt::format("  {:>{}}", cells[i], widths[i]);
    text += printable(line.substr(0, line.find_last_not_of(' ') + 1)) + "\n";
  }
  return text + "\n";
}

std::string table_of(const Figures& figures, const std::string& section) {
  Row heading{section};
  Row names;
  for (const Figure& figure : figures.all()) {
    if (figure.section != section) continue;
    add_once(heading, figure.contender);
    add_once(names, figure.name);
  }
  // What is itemised is named in lower case, and differs between contenders.
  if (std::ranges::all_of(names, [](const std::string& name) { return name[0] >= 'a'; })) {
    std::ranges::sort(names);
  }
  std::vector<Row> rows{heading};
  for (const std::string& name : names) {
    Row median{"  " + name};
    Row p99{"      p99"};
    Row spread{"      quartiles"};
    bool varies = false;
    for (size_t i = 1; i < heading.size(); ++i) {
      const Figure* figure = figures.find(heading[i], section, name);
      const Summary summary = figure != nullptr ? Summary::of(figure->samples) : Summary{};
      const bool several = figure != nullptr && figure->samples.size() > 1;
      varies = varies || several;
      median.push_back(figure != nullptr ? rounded(summary.median) : "-");
      p99.push_back(several ? rounded(summary.p99) : "-");
      spread.push_back(
          several ? rounded(summary.lower_quartile) + "-" + rounded(summary.upper_quartile) : "-");
    }
    rows.push_back(std::move(median));
    if (varies) rows.insert(rows.end(), {p99, spread});
  }
  return aligned(rows);
}

}  // namespace

std::vector<Verdict> judge(const Figures& figures) {
  std::vector<Verdict> verdicts;
  for (const Goal& goal : kGoals) {
    for (const Figure& figure : figures.all()) {
      if (auto verdict = judge_by(goal, figure, figures)) verdicts.push_back(std::move(*verdict));
    }
  }
  for (const Figure& figure : figures.all()) {
    const Figure* baseline = figures.find("allatonce", figure.section, figure.name);
    for (const auto& [name, factor] : kTraceGoals) {
      if (figure.name == name && baseline != nullptr && baseline != &figure)
        verdicts.push_back({figure.contender, figure.section + ": " + figure.name,
                            median_of(figure), factor * median_of(*baseline)});
    }
    if (!figure.limit) continue;
    verdicts.push_back(
        {figure.contender, figure.section + ": " + figure.name, median_of(figure), *figure.limit});
  }
  return verdicts;
}

std::string as_text(const Figures& figures) {
  Row sections;
  for (const Figure& figure : figures.all()) {
    if (figure.section != row::kSection) add_once(sections, figure.section);
  }
  if (std::ranges::count(figures.all(), row::kSection, &Figure::section) > 0) {
    sections.emplace_back(row::kSection);
  }
  std::string text;
  for (const std::string& section : sections) text += table_of(figures, section);
  std::vector<Row> rows{{"Goals", "contender", "median", "required", "", "goal", ""}};
  for (const Verdict& each : judge(figures)) {
    rows.push_back({"  " + each.name, each.contender, rounded(each.value),
                    (each.is_floor ? "at least " : "at most ") + rounded(each.bound),
                    each.holds() ? "holds" : "MISSED", rounded(each.goal),
                    each.reaches(each.goal) ? "reached" : "not reached"});
  }
  return rows.size() > 1 ? text + aligned(rows) : text;
}

Json as_json(const Figures& figures) {
  Json report = figures.encode();
  Json& goals = report.edit("goals") = Json::array();
  for (const Verdict& each : judge(figures)) {
    goals.push(Json::object({{"contender", each.contender},
                             {"name", each.name},
                             {"median", each.value},
                             {each.is_floor ? "atLeast" : "atMost", each.bound},
                             {"goal", each.goal},
                             {"holds", each.holds()}}));
  }
  return report;
}

}  // namespace kferry::bench
