#include "common/base/time.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>

namespace kferry {

namespace {

// Nearly every time has this form, and the general functions are slow.
constexpr std::string_view kUsualTime = "0000-00-00T00:00:00Z";

std::optional<WallTime> parse_usual_time(std::string_view text) {
  const auto fits = [](char given, char form) {
    return form == '0' ? given >= '0' && given <= '9' : given == form;
  };
  if (!std::ranges::equal(text, kUsualTime, fits)) return {};
  const auto pair = [&](size_t at) { return (text[at] - '0') * 10 + (text[at + 1] - '0'); };
  const auto date = std::chrono::year(pair(0) * 100 + pair(2)) / pair(5) / pair(8);
  if (!date.ok() || pair(11) > 23 || pair(14) > 59 || pair(17) > 59) return {};
  return std::chrono::sys_days(date) + pair(11) * 1h + pair(14) * 1min + pair(17) * 1s;
}

}  // namespace

std::string format_time(WallTime time) {
  const std::time_t seconds =
      std::chrono::floor<std::chrono::seconds>(time).time_since_epoch() / 1s;
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z"), parts.tm_year + 1900,
                     parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec);
}

std::optional<WallTime> parse_time(std::string_view text) {
  if (text.empty()) return {};
  if (const std::optional<WallTime> usual = parse_usual_time(text)) return usual;
  const std::string terminated(text);
  std::tm parts{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return {};
  if (*rest == '.') rest += std::string_view(rest).substr(1).find_first_not_of("0123456789") + 1;
  std::tm zone{};
  rest = strptime(rest, "%z", &zone);
  if (rest == nullptr || *rest != '\0') return {};
  return WallTime(std::chrono::seconds(timegm(&parts) - zone.tm_gmtoff));
}

WallTime whole_seconds(WallTime time) { return std::chrono::floor<std::chrono::seconds>(time); }

Result<Duration> parse_duration(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, double>, 7> kMillisecondsPer{
      {{"ns", 1e-6}, {"us", 1e-3}, {"µs", 1e-3}, {"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"h", 36e5}}};
  // Go's own limit, about 292 years.
  constexpr double kLongest = 9.2e12;
  const auto refuse = [&] {
    return invalid("\"{}\" is not a duration such as 90s or 1h30m", text);
  };
  if (text == "0") return Duration{};
  if (text.empty()) return refuse();
  double total = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789."));
    rest.remove_prefix(number.size());
    const std::string_view unit = rest.substr(0, rest.find_first_of("0123456789."));
    rest.remove_prefix(unit.size());
    double count = 0;
    const auto [end, error] = std::from_chars(number.begin(), number.end(), count);
    const auto* known = std::ranges::find_if(kMillisecondsPer,
                                             [&](const auto& each) { return each.first == unit; });
    if (error != std::errc{} || end != number.end() || known == kMillisecondsPer.end()) {
      return refuse();
    }
    total += count * known->second;
  }
  if (total > kLongest) return refuse();
  return std::chrono::round<Duration>(std::chrono::duration<double, std::milli>(total));
}

std::string format_duration(Duration duration) {
  std::string text;
  for (const auto& [unit, name] :
       {std::pair<Duration, const char*>{1h, "h"}, {1min, "m"}, {1s, "s"}, {1ms, "ms"}}) {
    if (duration >= unit) text += fmt::format("{}{}", duration / unit, name);
    duration %= unit;
  }
  return text.empty() ? "0s" : text;
}

Duration backoff(Duration base, Duration limit, int64_t failures) {
  for (; failures > 1 && base < limit && base > 0ms; --failures) base *= 2;
  return std::min(base, limit);
}

std::string format_micro_time(WallTime time) {
  std::string text = format_time(time);
  return text.insert(text.size() - 1, fmt::format(".{:03}000", (time - whole_seconds(time)) / 1ms));
}

}  // namespace kferry
