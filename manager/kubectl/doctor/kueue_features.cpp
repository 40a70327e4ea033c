#include "manager/kubectl/doctor/kueue_features.h"

#include <algorithm>
#include <array>

#include "common/base/text.h"
#include "common/base/yaml.h"
#include "manager/kubectl/jobs/target.h"
#include "manager/report/job_view.h"

namespace kferry::kubectl {
namespace {

using Level = Finding::Level;

// A parse stops at the first error, so the file is cut into parts that can stand alone.
std::vector<Json> parts_of(const Json& file) {
  constexpr std::array kIndependent{"featureGates", "integrations", "multiKueue", "resources"};
  std::vector<Json> parts;
  for (const auto& [key, value] : file.members()) {
    if (std::ranges::count(kIndependent, key) == 0 || !value.is_object()) {
      parts.push_back(Json::object({{key, value}}));
      continue;
    }
    for (const auto& [inner, inner_value] : value.members()) {
      if (inner != "frameworks") parts.emplace_back().edit(key).edit(inner) = inner_value;
    }
    for (const Json& framework : value["frameworks"].items())
      parts.emplace_back().edit(key).edit("frameworks").push(framework);
  }
  return parts;
}

void check_configuration(const std::string& text, Findings& findings) {
  const Result<YamlDocument> file = parse_yaml(text);
  if (!file) {
    findings.push_back(
        {Level::Skipped, "Kueue's configuration cannot be read: " + file.error().message});
    return;
  }
  for (const Json& part : parts_of(file->root)) {
    const std::optional<ConfigProblem> problem = find_config_problem(part);
    if (!problem) continue;
    const Json& framework = part.at("integrations.frameworks").item(0);
    if (framework.is_null()) {
      findings.push_back(
          {Level::Problem,
           fmt::format("Kueue's configuration: {}: {}", problem->key, problem->message),
           "Do without it, and leave it out of kferry's configuration."});
    } else {
      findings.push_back({Level::Problem,
                          "Kueue's configuration: integrations.frameworks: kferry does not know " +
                              framework.str(),
                          "Leave it out, or describe the kind under kferry.kinds."});
    }
  }
}

bool is_known(const Owner& owner, const std::optional<Config>& config) {
  return well_known_kind({.kind = lowercase(owner.kind)}) != nullptr ||
         (config &&
          std::ranges::count(config->custom_kinds, owner.kind, &KindDescription::name) > 0);
}

void check_workloads(const KueueUse& use, Findings& findings) {
  std::optional<Config> config = use.our_config;
  if (const Result<YamlDocument> file = parse_yaml(use.configuration); !config && file) {
    Json part;
    for (const char* path : {"integrations.externalFrameworks", "multiKueue.externalFrameworks"})
      part.edit_at(path) = file->root.at(path);
    config = parse_config(part.dump()).value_or(ParsedConfig{}).config;
  }
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> users;
  for (const Workload& each : use.workloads) {
    if (each.status.finished()) continue;
    const auto record_use = [&](std::string feature, const char* remedy) {
      users[{std::move(feature), remedy}].push_back(report::qualified_job_name(each));
    };
    if (const Owner* owner = each.owner(); owner != nullptr && !is_known(*owner, config))
      record_use("The kind " + owner->kind + " is",
                 "Describe it under kferry.kinds, or list it in integrations.externalFrameworks.");
  }
  for (const auto& [feature, names] : users) {
    findings.push_back({Level::Problem,
                        fmt::format("{} in use by {}, such as {}", feature.first,
                                    count_of(names.size(), "job"), names.front()),
                        feature.second});
  }
}

// The gate is off by default in Kueue, and on in kferry.
void check_automation(const KueueUse& use, Findings& findings) {
  const Json file = parse_yaml(use.configuration).value_or(YamlDocument{}).root;
  if (use.configuration.empty() ||
      !file.at("featureGates.MultiKueueManagerQuotaAutomation").is_null() ||
      (use.our_config && !use.our_config->automates_quota))
    return;
  for (const MultiKueueConfig& config : use.configs) {
    if (!config.automates_quota) continue;
    findings.push_back(
        {Level::Problem,
         fmt::format(
             "MultiKueueConfig {}: Kueue ignores its quotaManagement: Automated, and kferry "
             "would rewrite its queues' quota",
             config.meta.key.name),
         "Set it to Manual, or give the feature gate MultiKueueManagerQuotaAutomation a value."});
  }
}

}  // namespace

Findings lacking_features(const KueueUse& use) {
  Findings findings;
  if (!use.configuration.empty()) check_configuration(use.configuration, findings);
  for (const Document& crd : use.crds) {
    if (std::ranges::count(crd.json.at("status.storedVersions").items(), Json("v1beta1")) == 0)
      continue;
    findings.push_back(
        {Level::Problem,
         fmt::format("CRD {} may hold objects as v1beta1, which kferry does not serve",
                     crd.meta.key.name),
         "Have Kueue rewrite them as v1beta2, and take v1beta1 out of status.storedVersions."});
  }
  check_automation(use, findings);
  check_workloads(use, findings);
  if (findings.empty() && !use.configuration.empty())
    findings.push_back(
        {Level::Ok, "Kueue is installed, and nothing was found in use that kferry lacks"});
  return findings;
}

}  // namespace kferry::kubectl
