// Label selectors, and the tolerations and node requirements that pick nodes.
#pragma once

#include <string>
#include <vector>

#include "common/base/json.h"

namespace kferry {

struct Requirement {
  enum class Operator { In, NotIn, Exists, DoesNotExist, Gt, Lt };

  std::string key;
  Operator op = Operator::In;
  std::vector<std::string> values;

  bool matches(const StringMap& labels) const;
  auto operator<=>(const Requirement&) const = default;
};

// All requirements must hold, so an empty selector matches everything.
struct Selector {
  std::vector<Requirement> requirements;

  // Reads matchLabels and matchExpressions.
  static Result<Selector> decode(const Json& json);
  // As kubectl's -l, such as "region=eu, gpu in (a100, h100), !spot".
  static Result<Selector> parse(std::string_view text);
  bool matches(const StringMap& labels) const;
  auto operator<=>(const Selector&) const = default;
};

struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  static Taint decode(const Json& json);
  bool blocks_scheduling() const { return effect == "NoSchedule" || effect == "NoExecute"; }
  std::string text() const;
  bool operator==(const Taint&) const = default;
};

struct Toleration {
  std::string key;
  bool any_value = false;
  std::string value;
  std::string effect;

  static Toleration decode(const Json& json);
  auto operator<=>(const Toleration&) const = default;
};

std::vector<Toleration> decode_tolerations(const Json& list);
bool any_tolerates(const std::vector<Toleration>& tolerations, const Taint& taint);

}  // namespace kferry
