// The blocks of the configuration file that decide who is admitted.
#include <algorithm>
#include <array>

#include "common/config/config_blocks.h"

namespace kferry {
namespace {

// Kueue's gates that kferry behaves as if they were on, and as if they were off.
constexpr std::array<std::string_view, 17> kGatesOn{"FairSharingPreemptWithinNominal",
                                                    "FairSharingPrioritizeNonBorrowing",
                                                    "FlavorFungibility",
                                                    "MultiKueue",
                                                    "PartialAdmission",
                                                    "PrioritySortingWithinCohort",
                                                    "QuotaCheckStrategy",
                                                    "ReclaimablePods",
                                                    "TASFailedNodeReplacement",
                                                    "TASFailedNodeReplacementFailFast",
                                                    "TASMultiLayerTopology",
                                                    "TASProfileMixed",
                                                    "TASReplaceNodeOnNodeTaints",
                                                    "TASReplaceNodeOnPodTermination",
                                                    "UnadmittedWorkloadsObservability",
                                                    "WorkloadIdentifierAnnotations",
                                                    "WorkloadPriorityClassDefaulting"};
constexpr std::array<std::string_view, 10> kGatesOff{
    "AdmissionFairSharing",           "ConcurrentAdmission",
    "ElasticJobsViaWorkloadSlices",   "KueueDRAIntegration",
    "MultiKueueClusterProfile",

    "PrioritizePreemptorWorkloads",   "PriorityBoost",
    "TASBalancedPlacement",           "TASReplaceNodeDueToNotReadyOverFixedTime",
    "TASRespectNodeAffinityPreferred"};
// These decide nothing about jobs.
constexpr std::array<std::string_view, 5> kGatesThatTune{"CustomMetricLabels", "LocalQueueMetrics",
                                                         "MetricsForCohorts", "TLSOptions",
                                                         "VisibilityOnDemand"};

Duration read_seconds(Value value) { return std::chrono::seconds(value.integer(0, INT32_MAX)); }

void read_requeuing(Value block, PodsReadyConfig& config) {
  block.fields({
      {"timestamp", [&](Value v) { config.keeps_place = v.one_of({"Eviction", "Creation"}) == 1; }},
      {"backoffLimitCount", [&](Value v) { config.backoff_limit = v.integer(0, INT32_MAX); }},
      {"backoffBaseSeconds", [&](Value v) { config.backoff_base = read_seconds(v); }},
      {"backoffMaxSeconds", [&](Value v) { config.backoff_max = read_seconds(v); }},
  });
}

void read_outputs(Value block, Transformation& rule) {
  for (const auto& [name, value] : block.entries()) {
    const Result<Factor> factor = Factor::from_json(value.json());
    if (!factor) value.fail(factor.error().message);
    if (name == "pods") value.fail("is counted by itself and cannot be an output");
    rule.outputs[name] = factor.value_or(Factor{});
  }
}

void read_transformation(Value block, ResourceConfig& config) {
  Transformation rule;
  block.fields({
      {"input", [&](Value v) { rule.input = v.text(); }},
      {"strategy", [&](Value v) { rule.replace = v.one_of({"Retain", "Replace"}) == 1; }},
      {"multiplyBy", [&](Value v) { rule.multiply_by = v.text(); }},
      {"outputs", [&](Value v) { read_outputs(v, rule); }},
  });
  if (rule.input.empty()) block.fail("needs an input");
  if (std::ranges::count(config.transformations, rule.input, &Transformation::input) > 0) {
    block.fail(fmt::format("is the second transformation of {}", rule.input));
  }
  config.transformations.push_back(std::move(rule));
}

void read_device_mapping(Value block, ResourceConfig& config) {
  const std::string name = block.member("name").json().str();
  const auto add_class = [&](Value v) {
    if (!config.device_resources.emplace(v.text(), name).second) v.fail("is mapped twice");
  };
  const auto refuse_source = [](Value v) {
    v.fail(fmt::format("kferry charges whole devices, and cannot charge by {}",
                       v.json()["counter"].is_null() ? "capacity" : "counter"));
  };
  block.fields({{"name", [](Value v) { v.text(); }},
                {"deviceClassNames", each_item(add_class)},
                {"sources", each_item(refuse_source)}});
  if (name.empty() || name == "pods" || block.json()["deviceClassNames"].empty())
    block.fail("needs the name of a resource other than pods, and deviceClassNames");
}

}  // namespace

void read_pods_ready(Value block, PodsReadyConfig& config) {
  const auto read_timeout = [&](Value v) {
    config.timeout = v.duration();
    if (config.timeout == Duration{}) v.fail("must be more than 0");
  };
  block.fields({
      {"timeout", read_timeout},
      {"recoveryTimeout", [&](Value v) { config.recovery_timeout = v.duration(); }},
      {"blockAdmission", [&](Value v) { config.block_admission = v.flag(); }},
      {"requeuingStrategy", [&](Value v) { read_requeuing(v, config); }},
  });
}

void read_resources(Value block, ResourceConfig& config) {
  const auto read_strategy = [&](Value v) {
    config.ignore_undeclared = v.one_of({"BlockUndeclared", "IgnoreUndeclared"}) == 1;
  };
  block.fields({
      {"excludeResourcePrefixes", [&](Value v) { config.excluded_prefixes = v.texts(); }},
      {"transformations", each_item([&](Value v) { read_transformation(v, config); })},
      {"quotaCheckStrategy", read_strategy},
      {"deviceClassMappings", each_item([&](Value v) { read_device_mapping(v, config); })},
  });
}

void read_fair_sharing(Value block, Config& config) {
  const auto read_strategy = [&](Value item) {
    const auto strategy = static_cast<FairStrategy>(
        item.one_of({"LessThanOrEqualToFinalShare", "LessThanInitialShare"}));
    if (!config.fair_sharing.empty() && strategy <= config.fair_sharing.back()) {
      item.fail("expected each strategy once, and LessThanOrEqualToFinalShare first");
    }
    config.fair_sharing.push_back(strategy);
  };
  block.fields({{"preemptionStrategies", each_item(read_strategy)}});
  if (config.fair_sharing.empty()) block.fail("needs preemptionStrategies");
}

void read_retention(Value block, Config& config) {
  const auto read_workloads = [&](Value workloads) {
    workloads.fields({
        {"afterFinished", [&](Value v) { config.keep_finished = v.duration(); }},
        {"afterDeactivatedByKueue", only_tunes},
    });
  };
  block.fields({{"workloads", read_workloads}});
}

void read_feature_gates(Value block, Config& config) {
  for (const auto& [name, value] : block.entries()) {
    const bool on = value.flag();
    const bool ours_is_on = std::ranges::count(kGatesOn, name) > 0;
    if (name == "DisableWaitForPodsReady") {
      config.pods_ready.enabled = !on;
    } else if (name == "TopologyAwareScheduling") {
      config.topology_aware = on;
    } else if (name == "MultiKueueOrchestratedPreemption") {
      config.orchestrates_preemption = on;
    } else if (name == "MultiKueueManagerQuotaAutomation") {
      config.automates_quota = on;
    } else if (std::ranges::count(kGatesThatTune, name) > 0) {
      only_tunes(value);
    } else if (!ours_is_on && std::ranges::count(kGatesOff, name) == 0) {
      value.fail("kferry does not have this feature gate");
    } else if (on != ours_is_on) {
      value.fail(fmt::format("is always {} in kferry", ours_is_on));
    }
  }
}

}  // namespace kferry
