// The figures as tables, as JSON and as a plot.
#pragma once

#include "e2e/bench/figures.h"

namespace kferry::bench {

// How one figure stands to what kferry must reach.
struct Verdict {
  std::string contender;
  std::string name;
  double value = 0;
  double bound = 0;
  bool is_floor = false;
  double goal = bound;  // What is hoped for beyond that.

  bool reaches(double mark) const { return is_floor ? value >= mark : value <= mark; }
  bool holds() const { return reaches(bound); }
};

// Ratios are judged only if Kueue is among the contenders.
std::vector<Verdict> judge(const Figures& figures);
std::string as_text(const Figures& figures);
Json as_json(const Figures& figures);
// SVG, with a panel for each row that contenders are compared by. Empty if there is none.
std::string as_plot(const Figures& figures);
// SVG, with a row of panels for each fleet that a trace was replayed on. Empty if there is none.
std::string as_trace_plot(const Figures& figures);

}  // namespace kferry::bench
