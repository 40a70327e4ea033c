#include "e2e/bench/figures.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <stdexcept>

namespace kferry::bench {

Summary Summary::of(std::vector<double> samples) {
  if (samples.empty()) return {};
  std::ranges::sort(samples);
  const size_t count = samples.size();
  const auto at_percent = [&](size_t percent) { return samples[(count * percent + 99) / 100 - 1]; };
  return {.least = samples.front(),
          .lower_quartile = at_percent(25),
          .median = (samples[(count - 1) / 2] + samples[count / 2]) / 2,
          .upper_quartile = at_percent(75),
          .p99 = at_percent(99),
          .greatest = samples.back()};
}

void Figures::add(std::string_view section, std::string_view name, double sample,
                  std::optional<double> limit) {
  if (const Figure* known = find(contender_, section, name)) {
    all_[static_cast<size_t>(known - all_.data())].samples.push_back(sample);
    return;
  }
  all_.push_back({contender_, std::string(section), std::string(name), {sample}, limit});
}

Result<void> Figures::take(const Json& encoded) {
  if (!encoded["figures"].is_array()) return invalid("it has no list of figures");
  for (const Json& each : encoded["figures"].items()) {
    Figure figure{each["contender"].str(), each["section"].str(), each["name"].str()};
    for (const Json& sample : each["samples"].items()) figure.samples.push_back(sample.number());
    if (each["limit"].is_number()) figure.limit = each["limit"].number();
    if (figure.samples.empty()) return invalid("\"{}\" has no samples", figure.name);
    all_.push_back(std::move(figure));
  }
  return {};
}

Json Figures::encode() const {
  Json list = Json::array();
  for (const Figure& figure : all_) {
    const Summary summary = Summary::of(figure.samples);
    Json each = Json::object({{"contender", figure.contender},
                              {"section", figure.section},
                              {"name", figure.name},
                              {"least", summary.least},
                              {"lowerQuartile", summary.lower_quartile},
                              {"median", summary.median},
                              {"upperQuartile", summary.upper_quartile},
                              {"p99", summary.p99},
                              {"greatest", summary.greatest}});
    for (const double sample : figure.samples) each.edit("samples").push(sample);
    if (figure.limit) each.edit("limit") = *figure.limit;
    list.push(std::move(each));
  }
  return Json::object({{"figures", std::move(list)}});
}

const Figure* Figures::find(std::string_view contender, std::string_view section,
                            std::string_view name) const {
  const auto found = std::ranges::find_if(all_, [&](const Figure& each) {
    return each.contender == contender && each.section == section && each.name == name;
  });
  return found != all_.end() ? &*found : nullptr;
}

std::vector<std::string> Figures::contenders() const {
  std::vector<std::string> names;
  for (const Figure& figure : all_) {
    if (std::ranges::count(names, figure.contender) == 0) names.push_back(figure.contender);
  }
  return names;
}

std::string rounded(double value) {
  const double size = std::abs(value);
  const int decimals = size >= 100 || value == std::round(value) ? 0 : size >= 10 ? 1 : 2;
  return fmt::format("{:.{}f}", value, decimals);
}

void save(const std::string& path, std::string_view text) {
  std::ofstream file(path);
  if (!(file << text << std::flush)) throw std::runtime_error("cannot write " + path);
}

}  // namespace kferry::bench
