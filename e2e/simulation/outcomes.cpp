#include "e2e/simulation/outcomes.h"

#include <string>
#include <string_view>

#include "common/api/names.h"
#include "e2e/simulation/objects.h"

namespace kferry::simulation {

void note_outcomes(Timeline& timeline, const Setting& setting, const FakeCluster& site,
                   const FakeServer::Change& change) {
  const std::string& name = change.after["metadata"]["name"].str();
  for (const Json& each : change.after["status"]["conditions"].items()) {
    const std::string& type = each["type"].str();
    const std::string& reason = each["reason"].str();
    if (condition_of(change.before, type)["reason"].str() == reason) continue;
    const auto count = [&](std::string_view its_type, std::string_view its_reason,
                           std::string_view kind) {
      if (type == its_type && reason == its_reason) timeline.note(kind, name);
    };
    const bool on_hub = site.is_hub();
    count(condition::kEvicted, "Preempted",
          on_hub ? "preemption on the hub" : "preemption on a worker");
    count(condition::kPreempted, "InCohortReclamation",
          on_hub ? "reclaim on the hub" : "reclaim on a worker");
    count(condition::kEvicted, "PodsReadyTimeout", "readiness timeout");
    count(condition::kEvicted, "HubLeaseLapsed", "fenced");
    count(condition::kEvicted, "NodeFailures", "eviction for a failed node");
    count(condition::kDispatched, "Rejected", "rejection by all");
    count(condition::kDispatched, "OnHub", "fallback");
    count(condition::kQuotaReserved, "TopologyPlacementFailed", "waiting for a domain");
    if (!on_hub) {
      count(condition::kQuotaReserved, "ExceedsMaxQuota", "worker with too little quota");
      count(condition::kQuotaReserved, "NoMatchingFlavor", "worker without the flavor");
      count(condition::kQuotaReserved, "NoNodeFits", "worker without the nodes");
    }
    if (setting.waits_for_lost_workers())
      count(condition::kDispatched, "WorkerLost", "waiting for a lost worker");
  }
}

void note_start(Timeline& timeline, const FakeCluster& site, const Json& pod) {
  const std::string& name = pod["metadata"]["name"].str();
  if (const std::string& member = label_of(pod, kMemberLabel); !member.empty()) {
    timeline.note(site.is_hub() ? "group on the hub" : "group on a worker", name);
    if (!member.ends_with("-0")) timeline.note("group with a replacement", name);
  }
  if (is_replica(pod))
    timeline.note(site.is_hub() ? "StatefulSet on the hub" : "StatefulSet on a worker", name);
}

}  // namespace kferry::simulation
