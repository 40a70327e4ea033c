// The blocks of the configuration file that decide who is admitted.
#include <algorithm>

#include "common/config/config_blocks.h"

namespace kferry {
namespace {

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

void read_usage_sharing(Value block, UsageSharingConfig& config) {
  const auto read_interval = [&](Value v) {
    if (v.duration() > Duration{}) config.sampling_interval = v.duration();
  };
  const auto read_weights = [&](Value weights) {
    for (const auto& [resource, weight] : weights.entries()) {
      if (!weight.json().is_number() || weight.json().number() < 0)
        weight.fail("expected a number that is not negative");
      config.weights[resource] = weight.json().number();
    }
  };
  block.fields({{"usageHalfLifeTime", [&](Value v) { config.half_life = v.duration(); }},
                {"usageSamplingInterval", read_interval},
                {"resourceWeights", read_weights}});
}

void read_retention(Value block, Config& config) {
  const auto read_workloads = [&](Value workloads) {
    workloads.fields({
        {"afterFinished", [&](Value v) { config.keep_finished = v.duration(); }},
        {"afterDeactivatedByKueue", [&](Value v) { config.keep_deactivated = v.duration(); }},
    });
  };
  block.fields({{"workloads", read_workloads}});
}

}  // namespace kferry
