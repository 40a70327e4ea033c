// Bars for the medians, with whiskers for the quartiles.
#include <algorithm>
#include <array>

#include "e2e/bench/report.h"

namespace kferry::bench {
namespace {

struct Series {
  std::string_view contender;
  std::string_view label;
  std::string_view color;
};

constexpr std::array kSeries{Series{"kueue", "Kueue", "#8c8c8c"},
                             Series{"kferry-kueue-crds", "kferry, Kueue's CRDs", "#9ecae1"},
                             Series{"bestfit-kueue-crds", "BestFit, Kueue's CRDs", "#a1d99b"},
                             Series{"kferry", "kferry", "#2171b5"},
                             Series{"bestfit", "kferry, BestFit", "#238b45"}};

constexpr int kPanelWidth = 440;
constexpr int kPanelHeight = 150;
constexpr int kLabelWidth = 150;
constexpr int kLongestBar = 230;
constexpr int kLineHeight = 21;

// Empty if no contender has the figure.
std::string panel_of(const Figures& figures, std::string_view name) {
  std::vector<std::pair<const Series*, Summary>> bars;
  double greatest = 0;
  for (const Series& series : kSeries) {
    const Figure* figure = figures.find(series.contender, row::kSection, name);
    if (figure == nullptr) continue;
    bars.emplace_back(&series, Summary::of(figure->samples));
    greatest = std::max(greatest, bars.back().second.upper_quartile);
  }
  if (greatest <= 0) return "";
  const auto x_of = [&](double value) { return kLabelWidth + value / greatest * kLongestBar; };
  std::string text = fmt::format("<text x='10' y='22' font-weight='bold'>{}</text>\n", name);
  int y = 34;
  for (const auto& [series, summary] : bars) {
    text += fmt::format(
        "<text x='{}' y='{}' text-anchor='end'>{}</text>"
        "<rect x='{}' y='{}' width='{:.1f}' height='16' fill='{}'/>"
        "<path d='M{:.1f} {}H{:.1f}' stroke='#222'/><text x='{:.1f}' y='{}'>{}</text>\n",
        kLabelWidth - 6, y + 12, series->label, kLabelWidth, y, x_of(summary.median) - kLabelWidth,
        series->color, x_of(summary.lower_quartile), y + 8, x_of(summary.upper_quartile),
        x_of(summary.upper_quartile) + 5, y + 12, rounded(summary.median));
    y += kLineHeight;
  }
  return text;
}

}  // namespace

std::string as_plot(const Figures& figures) {
  std::string panels;
  int count = 0;
  for (const std::string_view name :
       {row::kStart, row::kFinish, row::kThroughput, row::kWrites, row::kCpu, row::kMemory}) {
    const std::string panel = panel_of(figures, name);
    if (panel.empty()) continue;
    panels += fmt::format("<g transform='translate({} {})'>\n{}</g>\n", count % 2 * kPanelWidth,
                          count / 2 * kPanelHeight, panel);
    ++count;
  }
  if (count == 0) return "";
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='12' fill='#222'>\n"
      "<rect width='{0}' height='{1}' fill='#fff'/>\n{2}</svg>\n",
      2 * kPanelWidth, (count + 1) / 2 * kPanelHeight, panels);
}

}  // namespace kferry::bench
