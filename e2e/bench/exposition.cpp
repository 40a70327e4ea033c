#include "e2e/bench/exposition.h"

#include <algorithm>
#include <cstdlib>

namespace kferry::bench {
namespace {

double number_in(std::string_view text) { return std::strtod(std::string(text).c_str(), nullptr); }

// `rest` is what follows the metric's name.
Sample parse_sample(std::string_view rest) {
  Sample sample;
  while (rest.starts_with('{') || rest.starts_with(',')) {
    const size_t equals = rest.find("=\"");
    if (equals == std::string_view::npos) break;
    std::string& value = sample.labels[std::string(rest.substr(1, equals - 1))];
    size_t at = equals + 2;
    for (; at < rest.size() && rest[at] != '"'; ++at) {
      const bool escaped = rest[at] == '\\' && at + 1 < rest.size();
      if (escaped) ++at;
      value += escaped && rest[at] == 'n' ? '\n' : rest[at];
    }
    rest.remove_prefix(std::min(rest.size(), at + 1));
  }
  sample.value = number_in(rest.substr(std::min(rest.size(), rest.find(' '))));
  return sample;
}

}  // namespace

std::string_view Sample::label(std::string_view name) const {
  const auto found = labels.find(name);
  return found != labels.end() ? std::string_view(found->second) : "";
}

std::vector<Sample> samples_of(std::string_view exposition, std::string_view metric) {
  std::vector<Sample> samples;
  while (!exposition.empty()) {
    std::string_view line = exposition.substr(0, exposition.find('\n'));
    exposition.remove_prefix(std::min(exposition.size(), line.size() + 1));
    if (!line.starts_with(metric)) continue;
    line.remove_prefix(metric.size());
    if (line.starts_with('{') || line.starts_with(' ')) samples.push_back(parse_sample(line));
  }
  return samples;
}

Buckets buckets_of(std::string_view exposition, std::string_view histogram) {
  Buckets buckets;
  for (const Sample& sample : samples_of(exposition, fmt::format("{}_bucket", histogram))) {
    buckets[number_in(sample.label("le"))] += sample.value;
  }
  return buckets;
}

std::optional<double> p99_bound(const Buckets& before, const Buckets& after) {
  Buckets between = after;
  for (const auto& [bound, count] : before) between[bound] -= count;
  const double total = between.empty() ? 0 : between.rbegin()->second;
  for (const auto& [bound, count] : between) {
    if (total > 0 && count * 100 >= total * 99) return bound;
  }
  return {};
}

}  // namespace kferry::bench
