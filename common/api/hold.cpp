#include "common/api/hold.h"

#include "common/api/names.h"
#include "common/api/stored_data.h"

namespace kferry {

std::optional<Hold> Hold::of(const Conditions& conditions) {
  const Json data = versioned_in(conditions, condition::kHold);
  const std::optional<WallTime> since = parse_time(data["since"].str());
  const std::optional<WallTime> until = parse_time(data["until"].str());
  if (!since || !until) return {};
  return Hold{data["cluster"].str(), *since, *until, parse_time(data["freeBy"].str())};
}

void Hold::store(Conditions& conditions, WallTime now) const {
  Json data = new_versioned();
  merge_patch(data, encode());
  conditions.set_data(condition::kHold, data.dump(), now);
}

Json Hold::encode() const {
  Json data = Json::object({{"since", format_time(since)}, {"until", format_time(until)}});
  data.set_nonempty("cluster", cluster);
  if (free_by) data.edit("freeBy") = format_time(*free_by);
  return data;
}

}  // namespace kferry
