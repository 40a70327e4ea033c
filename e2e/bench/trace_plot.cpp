// For each fleet: waits by job size, GPUs in use by day, and work lost.
#include <algorithm>
#include <array>

#include "e2e/bench/report.h"
#include "e2e/bench/trace.h"

namespace kferry::bench {
namespace {

struct Policy {
  std::string_view contender;
  std::string_view label;
  std::string_view color;
};

constexpr std::array kPolicies{Policy{"allatonce", "AllAtOnce", "#8c8c8c"},
                               Policy{"bestfit", "BestFit in one tier, with holds", "#2171b5"}};
constexpr double kChartHeight = 130;
constexpr int kRowHeight = 220;
constexpr int kWidth = 1040;

std::string caption(double x, double y, std::string_view words, std::string_view anchor = "start") {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
                     words);
}

// A pair of bars for each of the section's rows that begin with `prefix`.
std::string bars(const Figures& figures, const std::string& section, std::string_view prefix) {
  std::vector<std::string> names;
  double greatest = 1e-9;
  for (const Figure& each : figures.all()) {
    if (each.section != section || !each.name.starts_with(prefix)) continue;
    if (std::ranges::count(names, each.name) == 0) names.push_back(each.name);
    greatest = std::max(greatest, each.samples.front());
  }
  std::string text;
  double x = 0;
  for (const std::string& name : names) {
    const std::string rest = name.substr(prefix.size());
    text += caption(x + 30, 16, rest.substr(0, rest.find(' ')), "middle");
    for (const Policy& policy : kPolicies) {
      if (const Figure* figure = figures.find(policy.contender, section, name)) {
        const double value = figure->samples.front();
        const double height = value / greatest * (kChartHeight - 14);
        text += fmt::format("<rect x='{}' y='{:.1f}' width='28' height='{:.1f}' fill='{}'/>", x,
                            -height, height, policy.color) +
                caption(x + 14, -height - 4, fmt::format("{:.{}f}", value, value < 10 ? 2 : 0),
                        "middle");
      }
      x += 30;
    }
    x += 8;
  }
  return text + fmt::format("<path d='M0 0H{}' stroke='#222'/>", x - 8);
}

std::string daily_use(const Figures& figures, const std::string& section) {
  constexpr double kLength = 340;
  std::string text =
      fmt::format("<path d='M0 {}V0H{}' stroke='#222' fill='none'/>", -kChartHeight, kLength) +
      caption(-4, 4, "0", "end") + caption(-4, 4 - kChartHeight, "100", "end");
  size_t days = 0;
  for (const Policy& policy : kPolicies) {
    const Figure* figure = figures.find(policy.contender, section, row::kDailyUse);
    if (figure == nullptr) continue;
    days = figure->samples.size();
    std::string points;
    for (size_t day = 0; day < days; ++day) {
      points += fmt::format("{:.1f},{:.1f} ",
                            kLength * static_cast<double>(day) / static_cast<double>(days),
                            -kChartHeight * figure->samples[day] / 100);
    }
    text += fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='1.5'/>\n",
                        points, policy.color);
  }
  return text + caption(0, 16, "day 1") + caption(kLength, 16, std::to_string(days), "end");
}

std::string panel(int x, std::string_view title, const std::string& chart) {
  return fmt::format("<g transform='translate({} 180)'>{}{}</g>\n", x,
                     caption(0, -kChartHeight - 10, title), chart);
}

}  // namespace

std::string as_trace_plot(const Figures& figures) {
  std::vector<std::string> sections;
  for (const Figure& each : figures.all()) {
    if (each.section.starts_with(row::kReplay) && std::ranges::count(sections, each.section) == 0)
      sections.push_back(each.section);
  }
  if (sections.empty()) return "";
  std::string body;
  int y = 0;
  for (const std::string& section : sections) {
    body += fmt::format(
        "<g transform='translate(0 {})'><text x='16' y='20' font-weight='bold'>{}</text>\n{}{}{}"
        "</g>\n",
        y, section,
        panel(16, "Mean wait (h), by GPUs of a job", bars(figures, section, row::kMeanBySize)),
        panel(530, row::kDailyUse, daily_use(figures, section)),
        panel(900, row::kWorkLost, bars(figures, section, row::kWorkLost)));
    y += kRowHeight;
  }
  for (int x = 16; const Policy& policy : kPolicies) {
    body +=
        fmt::format("<rect x='{}' y='{}' width='12' height='12' fill='{}'/>", x, y, policy.color) +
        caption(x + 16, y + 10, policy.label);
    x += 100;
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='12' fill='#222'>\n"
      "<rect width='{0}' height='{1}' fill='#fff'/>\n{2}</svg>\n",
      kWidth, y + 24, body);
}

}  // namespace kferry::bench
