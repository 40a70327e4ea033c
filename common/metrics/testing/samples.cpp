#include "common/metrics/testing/samples.h"

#include <algorithm>
#include <iomanip>
#include <set>
#include <sstream>
#include <stdexcept>

namespace kferry::metrics {
namespace {

Samples::Sample parse(const std::string& line) {
  const size_t end_of_name = line.find_first_of("{ ");
  Samples::Sample sample{line.substr(0, end_of_name), {}, std::stod(line.substr(line.rfind(' ')))};
  std::istringstream labels(line.substr(end_of_name));
  for (int before = labels.get(); before == '{' || before == ','; before = labels.get()) {
    std::string name;
    std::getline(labels, name, '=');
    if (sample.labels.contains(name) || !(labels >> std::quoted(sample.labels[name])))
      throw std::runtime_error("bad labels: " + line);
  }
  return sample;
}

}  // namespace

Samples::Samples(std::string its_text) : text(std::move(its_text)) {
  std::set<std::pair<std::string, StringMap>> series;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('#')) continue;
    all.push_back(parse(line));
    if (!series.emplace(all.back().name, all.back().labels).second)
      throw std::runtime_error("a series comes twice: " + line);
  }
}

std::vector<Samples::Sample> Samples::select(std::string_view name, const StringMap& labels) const {
  std::vector<Sample> found;
  std::ranges::copy_if(all, std::back_inserter(found), [&](const Sample& each) {
    return each.name == name && std::ranges::includes(each.labels, labels);
  });
  return found;
}

std::optional<double> Samples::operator()(std::string_view name, const StringMap& labels) const {
  std::optional<double> sum;
  for (const Sample& each : select(name, labels)) sum = sum.value_or(0) + each.value;
  return sum;
}

}  // namespace kferry::metrics
