#include "common/jobs/workload_shape.h"

#include "common/api/names.h"
#include "common/api/references.h"
#include "common/base/text.h"
#include "common/jobs/group.h"

namespace kferry::jobs {

std::string shape_digest(const Workload& workload) {
  const Json spec = workload.spec.document();
  Json parts = Json::array({workload.meta.annotation(annotation::kChargedFlavors)});
  if (const std::string_view devices = workload.meta.annotation(kClaimedDevices); !devices.empty())
    parts.push(devices);
  for (const Json& pod_set : spec["podSets"].items()) {
    const Json& pod = pod_set.at("template.spec");
    parts.push(Json::array({role_of(pod), pod_set["count"], pod_set["minCount"],
                            pod_set["topologyRequest"], pod["schedulerName"], pod["nodeName"],
                            pod["hostNetwork"]}));
    if (!pod["affinity"].empty() || !pod["topologySpreadConstraints"].empty())
      parts.push(pod_set.at("template.metadata.labels"));
    for (const Reference& each : references_of(pod)) parts.push(each.name);
  }
  for (const auto& [name, count] : workload.status.reclaimable_pods)
    parts.push(Json::array({name, count}));
  return sha1_hex(parts.dump());
}

}  // namespace kferry::jobs
