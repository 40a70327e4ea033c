// Which adapters a configuration asks for.
#include <list>

#include "common/jobs/generic_adapter.h"

namespace kferry::jobs {
namespace {

std::unique_ptr<Adapter> make_adapter(const CustomKind& kind) {
  const KindDescription& description = kind.description;
  // An operator's own description of one of these has pod sets.
  if (description.use == KindDescription::Use::Queued && description.pod_sets.empty()) {
    if (description.name == "TrainJob") return make_train_job_adapter(kind);
    if (description.name == "SparkApplication") return make_spark_adapter(kind);
    if (description.name == "AppWrapper") return make_app_wrapper_adapter(kind);
    return make_leader_worker_set_adapter(kind);
  }
  return std::make_unique<GenericAdapter>(kind);
}

}  // namespace

const Adapter& adapter_for(const KindDescription& description) {
  // Kinds are compared by address, so each is made once.
  static std::list<CustomKind> kinds;
  static std::vector<std::unique_ptr<Adapter>> adapters;
  for (const std::unique_ptr<Adapter>& each : adapters) {
    if (*each->traits.description == description) return *each;
  }
  return *adapters.emplace_back(make_adapter(kinds.emplace_back(description)));
}

std::vector<const Adapter*> enabled_adapters(const Config& config, std::string_view kind) {
  const auto is_wanted = [&](std::string_view name) { return kind.empty() || name == kind; };
  std::vector<const Adapter*> enabled;
  for (const Adapter* adapter : {&batch_job_adapter(), &pod_adapter(), &stateful_set_adapter()}) {
    if (is_wanted(adapter->traits.kind.name) && config.enables(adapter->traits.framework))
      enabled.push_back(adapter);
  }
  for (const KindDescription& description : config.custom_kinds) {
    if (is_wanted(description.name) && description.use != KindDescription::Use::Owner)
      enabled.push_back(&adapter_for(description));
  }
  return enabled;
}

}  // namespace kferry::jobs
