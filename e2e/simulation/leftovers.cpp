#include "e2e/simulation/leftovers.h"

#include <algorithm>
#include <string>

#include "common/api/names.h"
#include "e2e/simulation/objects.h"

namespace kferry::simulation {
namespace {

bool may_stay(const Json& object) {
  if (!label_of(object, kStrangerLabel).empty()) return true;
  const bool ended = has_ended(object) || has_condition(object, condition::kFinished);
  return ended && !is_deleting(object) && !has_condition(object, condition::kHold) &&
         object["metadata"]["finalizers"].empty() && label_of(object, label::kOrigin).empty();
}

bool shows_no_usage(const Json& status) {
  const Json::Array& flavors = status["flavorsReservation"].items();
  return status["reservingWorkloads"].integer() + status["pendingWorkloads"].integer() == 0 &&
         !flavors.empty() && std::ranges::all_of(flavors, [](const Json& flavor) {
           return flavor["resources"].item(0)["total"].str() == "0";
         });
}

}  // namespace

std::string leftover_in(const FakeCluster& site) {
  for (const Kind* kind : kKindsOfWork) {
    for (const auto& [key, each] : site.server.objects(kind->plural)) {
      if (may_stay(each->json)) continue;
      return fmt::format("{} is left: {}", name_of(site, each->json), summary_of(each->json));
    }
  }
  for (const auto& [key, record] : site.server.objects(kinds::kConfigMap.plural)) {
    if (!key.name.starts_with("kferry-usage")) return name_of(site, record->json) + " is left";
  }
  for (const auto& [key, queue] : site.server.objects(kinds::kClusterQueue.plural)) {
    const Json& status = queue->json["status"];
    if (!shows_no_usage(status))
      return fmt::format("{} is not empty: {}", name_of(site, queue->json), status.dump());
  }
  return "";
}

}  // namespace kferry::simulation
