#include "manager/report/waiting.h"

#include "manager/report/wording.h"

namespace kferry::report {
namespace {

// No finer than a forecast is.
std::string roughly(Duration time, bool rounds_up) {
  const Duration unit = time < 2h ? Duration(1min) : time < 48h ? Duration(1h) : Duration(24h);
  const int64_t count = (std::max(time, Duration{}) + (rounds_up ? unit - 1ms : 0ms)) / unit;
  return fmt::format("{}{}", count, unit == 1min ? 'm' : unit == 1h ? 'h' : 'd');
}

}  // namespace

std::string brief(const fleet::ExpectedStart& start, WallTime now) {
  if (!start.earliest) return "unknown";
  const std::string earliest = roughly(*start.earliest - now, false);
  return start.latest ? fmt::format("{}-{}", earliest, roughly(*start.latest - now, true))
                      : ">" + earliest;
}

std::string sentence_for(const fleet::ExpectedStart& start, WallTime now) {
  if (!start.earliest) return "cannot be known: " + start.basis;
  const std::string earliest = roughly(*start.earliest - now, false);
  if (!start.latest) return fmt::format("in {} at the earliest; {}", earliest, start.basis);
  const std::string latest = roughly(*start.latest - now, true);
  return fmt::format("{}{}, going by {}", earliest == "0m" ? "within " : "in " + earliest + " to ",
                     latest, start.basis);
}

std::string sentence_for(const Hold& hold, WallTime now) {
  std::string text = fmt::format("{}, for {} so far",
                                 hold.cluster.empty() ? "its queue's unused quota" : hold.cluster,
                                 age(now - hold.since));
  if (hold.free_by > now)
    text += fmt::format("; by declared time limits it has room in {} at the latest",
                        roughly(*hold.free_by - now, true));
  return text;
}

}  // namespace kferry::report
