// Holds each description in kinds.yaml against the schema that its project publishes.
#include <gmock/gmock.h>

#include <algorithm>
#include <ranges>

#include "common/api/names.h"
#include "common/config/kind_description.h"
#include "e2e/harness/custom_resources.h"

namespace kferry::e2e {
namespace {

// The schema of what is at the path, or null.
const Json& schema_at(const Json& root, std::string_view path) {
  const Json* here = &root;
  for (const auto part : std::views::split(path, '.')) {
    const std::string_view step(part);
    if ((*here)["type"].str() == "array" && (step == "*" || parse_integer(step))) {
      here = &(*here)["items"];
    } else {
      here = here->at("properties").is_null() ? &(*here)["additionalProperties"]
                                              : &(*here)["properties"][step];
    }
  }
  return *here;
}

class Audit {
 public:
  explicit Audit(const KindDescription& kind) {
    const Json spec = published_crd(kind.group, kind.plural)["spec"];
    for (const Json& version : spec["versions"].items()) {
      if (version["name"].str() != kind.version || !version["served"].flag()) continue;
      root_ = version.at("schema.openAPIV3Schema");
      require(version.at("subresources.status").is_object(), "it has no status subresource");
    }
    require(!root_.is_null(), kind.version + " is not served");
    require(spec.at("names.kind").str() == kind.name, "its kind has another name");
    require(spec["scope"].str() == "Namespaced", "it has no namespace");

    typed(kind.suspend, "boolean");
    typed(kind.priority_class, "string");
    typed(kind.message, "string");
    managers(kind);
    for (const PodSetDescription& each : kind.pod_sets) pod_set(each);
    if (const auto& [each, name, count] = kind.finished_replicas; !each.empty()) {
      typed(each + ".*." + name, "string");
      typed(each + ".*." + count, "integer");
    }
    for (const std::string& each : kind.omit_from_copies) typed(each, "");
    for (const FieldRule& each :
         {kind.active, kind.ready, kind.succeeded, kind.failed, kind.ignore}) {
      rule(each);
    }
    for (const Objection& each : kind.refuse) rule(each.when);
    for (const Objection& each : kind.no_fallback) rule(each.when);
  }

  std::vector<std::string> faults;

 private:
  void require(bool holds, std::string otherwise) {
    if (!holds) faults.push_back(std::move(otherwise));
  }

  // An empty path was not given, and an empty type stands for any.
  void typed(const std::string& path, std::string_view type) {
    if (path.empty()) return;
    const Json& schema = schema_at(root_, path);
    require(!schema.is_null(), path + " does not exist");
    require(schema.is_null() || type.empty() || schema["type"].str() == type,
            fmt::format("{} is no {}", path, type));
  }

  // Where the schema lists a field's values, in an enum or in a rule, it must be among them.
  void can_be(const std::string& path, const std::string& value) {
    const bool is_flag = value == "true" || value == "false";
    typed(path, value.empty() ? "" : is_flag ? "boolean" : "string");
    if (value.empty()) return;
    const Json& schema = schema_at(root_, path);
    bool allowed =
        schema["enum"].empty() || std::ranges::count(schema["enum"].strings(), value) > 0;
    for (const Json& each : schema["x-kubernetes-validations"].items()) {
      const std::string& text = each["rule"].str();
      if (text.starts_with("self in [") && !text.contains("'" + value + "'")) allowed = false;
    }
    require(allowed, fmt::format("{} cannot be {}", path, value));
  }

  void managers(const KindDescription& kind) {
    if (kind.managed_by.empty()) return;
    can_be(kind.managed_by, std::string(kMultiKueue));
    can_be(kind.managed_by, kind.default_manager);
    require(schema_at(root_, kind.managed_by)["default"].str_or(kind.default_manager) ==
                kind.default_manager,
            kind.managed_by + " has another default");
  }

  void rule(const FieldRule& tests) {
    for (const FieldTest& test : tests) {
      for (const std::string& type : {test.condition, test.unless_condition}) {
        if (!type.empty()) can_be("status.conditions.*.type", type);
      }
      for (const FieldTest::Values& fields : {test.is, test.is_not}) {
        for (const auto& [path, values] : fields) {
          for (const std::string& value : values) can_be(path, value);
        }
      }
      for (const std::string& path : test.sum) typed(path, "integer");
      typed(test.at_least.str(), "integer");
    }
  }

  void pod_set(const PodSetDescription& set) {
    const auto within = [&](const std::string& path) {
      return set.each.empty() || path.empty() ? path : set.each + ".*." + path;
    };
    const std::string pod_template = within(set.pod_template);
    typed(pod_template + ".spec.containers", "array");
    // Without these, what we put on the Pods would be pruned.
    typed(pod_template + ".metadata.labels", "object");
    typed(pod_template + ".metadata.annotations", "object");
    typed(within(set.name_from), "string");
    typed(within(set.replicas), "integer");
    typed(within(set.min_replicas), "integer");
    for (const std::string& path : set.pods_per_replica) typed(within(path), "integer");
    if (!set.keys.empty()) typed(set.each, "object");
    rule(set.when);
    rule(set.least_requests_when);
    written(pod_template, set.default_template);
    for (const Sidecar& sidecar : set.sidecars) {
      rule(sidecar.when);
      typed(sidecar.resources_from, "object");
      written(pod_template + ".spec.containers.*", sidecar.container);
    }
  }

  // Every field of a value that we would write has a place there.
  void written(const std::string& path, const Json& value) {
    if (value.is_null()) return;
    typed(path, "");
    if (value.str().starts_with('$')) typed(value.str().substr(1), "");
    for (const Json& item : value.items()) written(path + ".*", item);
    for (const auto& [key, member] : value.members())
      written(fmt::format("{}.{}", path, key), member);
  }

  Json root_;
};

TEST(PublishedSchemas, HaveEveryPathAndValueThatTheDescriptionsName) {
  if (!has_published_crds()) GTEST_SKIP() << kNoPublishedCrds;
  ASSERT_FALSE(shipped_kinds().empty());
  for (const KindDescription& kind : shipped_kinds()) {
    EXPECT_THAT(Audit(kind).faults, testing::IsEmpty()) << kind.name;
  }
}

TEST(PublishedSchemas, ShowUpAWrongDescription) {
  if (!has_published_crds()) GTEST_SKIP() << kNoPublishedCrds;
  KindDescription wrong = *std::ranges::find(shipped_kinds(), "RayCluster", &KindDescription::name);
  wrong.suspend = "spec.paused";
  wrong.default_manager = "ray.io/operator";
  wrong.pod_sets.back().replicas = "groupName";
  wrong.ready = {{.is = {{"spec.upgradeStrategy.type", {"Rolling"}}}}};
  EXPECT_THAT(Audit(wrong).faults,
              testing::UnorderedElementsAre("spec.paused does not exist",
                                            "spec.managedBy cannot be ray.io/operator",
                                            "spec.workerGroupSpecs.*.groupName is no integer",
                                            "spec.upgradeStrategy.type cannot be Rolling"));
}

}  // namespace
}  // namespace kferry::e2e
