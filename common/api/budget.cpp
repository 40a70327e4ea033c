#include "common/api/budget.h"

#include <boost/algorithm/string.hpp>
#include <charconv>

#include "common/base/text.h"

namespace kferry {

Result<Amounts> amounts_in(const Meta& object, std::string_view annotation) {
  constexpr double kLargest = 1e15;
  std::vector<std::string> parts;
  boost::split(parts, std::string(object.annotation(annotation)), boost::is_any_of(",\n"));
  Amounts amounts;
  for (const std::string& part : parts) {
    if (boost::trim_copy(part).empty()) continue;
    const size_t sign = std::min(part.find('='), part.size());
    const std::string name = boost::trim_copy(part.substr(0, sign));
    const std::string number = boost::trim_copy(part.substr(std::min(sign + 1, part.size())));
    double value = -1;
    const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), value);
    if (name.empty() || error != std::errc() || end != number.data() + number.size() ||
        !(value >= 0 && value < kLargest))
      return invalid(
          "annotation {}: {} is not NAME=NUMBER, such as nvidia.com/gpu=1200.5, with no unit and "
          "no comma in the number",
          annotation, Json(bounded(boost::trim_copy(part), 60)).dump());
    if (!amounts.emplace(name, value).second)
      return invalid("annotation {} names {} twice", annotation, bounded(name, 60));
  }
  return amounts;
}

std::string why_over_budget(const ClusterQueue& queue) {
  if (queue.meta.annotation(annotation::kMonthlyBudget).empty()) return "";
  const Json& verdict = find_condition(queue.status["conditions"], condition::kWithinBudget);
  return verdict["status"].str() == "False" ? verdict["message"].str_or("it is over budget") : "";
}

}  // namespace kferry
