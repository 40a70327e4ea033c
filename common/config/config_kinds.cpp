// The keys of the configuration that say which kinds of job there are.
#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "common/base/text.h"
#include "common/config/config_blocks.h"

namespace kferry {
namespace {

using Use = KindDescription::Use;

constexpr std::string_view kShippedKinds =
#include "common/config/kinds.yaml.inc"
    ;

std::string checked_field_path(Value at, std::string path, bool from_object) {
  if (path.empty() || path.starts_with('.') || path.ends_with('.') || path.contains("..") ||
      path.contains('[')) {
    at.fail("expected keys or numbers of items with dots between, such as spec.workers.0.count");
  } else if (from_object && !path.starts_with("spec.") && !path.starts_with("status.")) {
    at.fail("expected a path that begins with spec. or status.");
  }
  return path;
}

ConfigValue::Reader field_path(std::string& target, bool from_object = true) {
  return [&target, from_object](Value v) { target = checked_field_path(v, v.text(), from_object); };
}

ConfigValue::Reader field_paths(std::vector<std::string>& target, bool from_object = true) {
  return each_item([&target, from_object](Value v) {
    target.push_back(checked_field_path(v, v.text(), from_object));
  });
}

ConfigValue::Reader any_text(std::string& target) {
  return [&target](Value v) { target = v.text(); };
}

ConfigValue::Reader field_values(FieldTest::Values& target) {
  return [&target](Value map) {
    for (const auto& [path, list] : map.entries()) {
      std::vector<std::string>& texts = target[checked_field_path(list, path, true)];
      for (Value v : list.items()) texts.push_back(v.json().str_or(v.json().dump()));
      std::ranges::replace(texts, "\"\"", "");
      if (texts.empty()) list.fail("expected a list of one or more values");
    }
  };
}

ConfigValue::Reader field_rule(FieldRule& target) {
  return each_item([&target](Value item) {
    FieldTest& test = target.emplace_back();
    const auto read_least = [&](Value v) {
      test.at_least = v.json().is_string() ? Json(checked_field_path(v, v.text(), true))
                                           : Json(v.integer(0, INT32_MAX));
    };
    item.fields({{"condition", any_text(test.condition)},
                 {"unlessCondition", any_text(test.unless_condition)},
                 {"is", field_values(test.is)},
                 {"isNot", field_values(test.is_not)},
                 {"sum", field_paths(test.sum)},
                 {"atLeast", read_least}});
    if (test == FieldTest{}) item.fail("tests nothing");
    if (test.sum.empty() != test.at_least.is_null()) item.fail("sum and atLeast go together");
  });
}

ConfigValue::Reader objections(std::vector<Objection>& target) {
  return each_item([&target](Value item) {
    Objection& objection = target.emplace_back();
    item.fields({{"when", field_rule(objection.when)}, {"because", any_text(objection.because)}});
    if (objection.because.empty()) item.fail("needs a because");
  });
}

ConfigValue::Reader field_overrides(std::vector<FieldOverride>& target) {
  return each_item([&target](Value item) {
    FieldOverride& field = target.emplace_back();
    item.fields({{"path", field_path(field.path)},
                 {"value", [&](Value v) { field.value = v.json(); }},
                 {"when", field_rule(field.when)}});
    if (field.path.empty() || field.value.is_null()) item.fail("needs a path and a value");
  });
}

PodSetDescription read_pod_set(Value block) {
  PodSetDescription set;
  const bool from_object = block.json()["each"].is_null();
  const auto add_sidecar = [&](Value item) {
    Sidecar& sidecar = set.sidecars.emplace_back();
    item.fields({{"when", field_rule(sidecar.when)},
                 {"container", [&](Value v) { sidecar.container = v.json(); }},
                 {"resourcesFrom", field_path(sidecar.resources_from)}});
  };
  const auto read_sidecar = [&](Value v) {
    v.json().is_array() ? each_item(add_sidecar)(v) : add_sidecar(v);
  };
  const auto read_amounts = [&](Value v) {
    const Result<Resources> amounts = decode_resources(v.json());
    if (!amounts) v.fail(amounts.error().message);
    set.least_requests = amounts.value_or(Resources{});
  };
  const auto read_least = [&](Value v) {
    v.fields({{"when", field_rule(set.least_requests_when)}, {"requests", read_amounts}});
  };
  block.fields({
      {"when", field_rule(set.when)},
      {"each", field_path(set.each)},
      {"keys", [&](Value v) { set.keys = v.texts(); }},
      {"name", any_text(set.name)},
      {"nameFrom", field_path(set.name_from, from_object)},
      {"template", field_path(set.pod_template, from_object)},
      {"defaultTemplate", [&](Value v) { set.default_template = v.json(); }},
      {"replicas", field_path(set.replicas, from_object)},
      {"minReplicas", field_path(set.min_replicas, from_object)},
      {"podsPerReplica", field_paths(set.pods_per_replica, from_object)},
      {"podIndexLabel", any_text(set.pod_index_label)},
      {"replicaIndexLabel", any_text(set.replica_index_label)},
      {"sidecar", read_sidecar},
      {"atLeast", read_least},
  });
  if (set.pod_template.empty()) block.fail("needs a template: the path of its pod template");
  if (set.name.empty() && from_object) set.name = "main";
  return set;
}

// They go into URLs.
void check_kind_names(Value at, const KindDescription& kind) {
  const auto is_alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
  if (kind.name.empty() || !std::ranges::all_of(kind.name, is_alphanumeric) ||
      !is_dns_name(kind.group) || (kind.use == Use::Queued && !kind.group.contains('.')) ||
      !is_dns_label(kind.version) || !is_dns_label(kind.plural)) {
    at.fail(
        "expected a custom resource's kind, group, version and plural, such as Render, "
        "example.com, v1 and renders");
  }
}

KindDescription read_description(Value block) {
  KindDescription kind;
  const auto read_api_version = [&](Value v) {
    const std::string text = v.text();
    kind.group = text.substr(0, text.find('/'));
    kind.version = text.substr(text.find('/') + 1);
  };
  const auto add_pod_set = [&](Value item) { kind.pod_sets.push_back(read_pod_set(item)); };
  const auto read_finished = [&](Value v) {
    auto& [each, name_from, count] = kind.finished_replicas;
    v.fields({{"each", field_path(each)},
              {"nameFrom", field_path(name_from, false)},
              {"count", field_path(count, false)}});
    if (each.empty() || name_from.empty() || count.empty())
      v.fail("needs each, nameFrom and count");
  };
  const auto read_elastic = [&](Value inner) {
    Elasticity& elastic = kind.elastic.emplace();
    inner.fields({{"fields", field_paths(elastic.fields)},
                  {"autoscaled", field_rule(elastic.autoscaled)},
                  {"inRayClusters", [&](Value v) { elastic.in_ray_clusters = v.flag(); }}});
  };
  block.fields({
      {"kind", any_text(kind.name)},
      {"apiVersion", read_api_version},
      {"plural", any_text(kind.plural)},
      {"suspend", field_path(kind.suspend)},
      {"managedBy", field_path(kind.managed_by)},
      {"defaultManager", any_text(kind.default_manager)},
      {"priorityClass", field_path(kind.priority_class)},
      {"podSets", each_item(add_pod_set)},
      {"finishedReplicas", read_finished},
      {"elastic", read_elastic},
      {"active", field_rule(kind.active)},
      {"ready", field_rule(kind.ready)},
      {"succeeded", field_rule(kind.succeeded)},
      {"failed", field_rule(kind.failed)},
      {"message", field_path(kind.message)},
      {"ttl", field_path(kind.ttl)},
      {"editable", field_paths(kind.editable)},
      {"omitFromCopies", field_paths(kind.omit_from_copies)},
      {"setInCopies", field_overrides(kind.set_in_copies)},
      {"ignore", field_rule(kind.ignore)},
      {"refuse", objections(kind.refuse)},
      {"noFallback", objections(kind.no_fallback)},
  });
  check_kind_names(block, kind);
  return kind;
}

bool has_kind(const Config& config, const std::string& framework) {
  return std::ranges::count(config.custom_kinds, framework, &KindDescription::framework) > 0;
}

void read_own_kinds(Value list, Config& config) {
  for (Value item : list.items()) {
    KindDescription kind = read_description(item);
    if (!kind.suspend.starts_with("spec.") || kind.pod_sets.empty())
      item.fail("needs suspend, a path in its spec, and podSets");
    if (has_kind(config, kind.framework())) item.fail("describes " + kind.name + " a second time");
    config.custom_kinds.push_back(std::move(kind));
  }
}

void read_frameworks(Value list, Config& config) {
  if (list.json().is_null()) return;
  config.frameworks = list.texts();
  std::vector<std::string> known{"batch/job", "pod", "deployment", "statefulset"};
  for (const KindDescription& kind : shipped_kinds()) {
    known.push_back(kind.framework());
    if (config.enables(kind.framework()) && !has_kind(config, kind.framework()))
      config.custom_kinds.push_back(kind);
  }
  for (Value name : list.items()) {
    if (std::ranges::count(known, name.text()) > 0 || has_kind(config, name.text())) continue;
    name.fail(fmt::format("is {}; expected a kind under kferry.kinds, or one of {}",
                          name.json().dump(), join(known, ", ")));
  }
  // These are held through their Pods.
  if (!config.enables("pod") && (config.enables("deployment") || config.enables("statefulset") ||
                                 config.enables("leaderworkerset.x-k8s.io/leaderworkerset"))) {
    config.frameworks.emplace_back("pod");
  }
}

// The charts guess likewise.
std::string guess_plural(const std::string& kind) {
  const std::string name = lowercase(kind);
  const auto ends_in = [&](std::initializer_list<std::string_view> endings) {
    return std::ranges::any_of(endings,
                               [&](std::string_view each) { return name.ends_with(each); });
  };
  if (ends_in({"s", "x", "z", "ch", "sh"})) return name + "es";
  return name.ends_with('y') && !ends_in({"ay", "ey", "iy", "oy", "uy"})
             ? name.substr(0, name.size() - 1) + "ies"
             : name + "s";
}

void read_external(Value value, Use use, Value plurals, Config& config) {
  const std::string text = value.text();
  const size_t first = text.find('.');
  const size_t second = first != std::string::npos ? text.find('.', first + 1) : first;
  if (second == std::string::npos) {
    value.fail("expected Kind.version.group");
    return;
  }
  KindDescription kind{.name = text.substr(0, first),
                       .group = text.substr(second + 1),
                       .version = text.substr(first + 1, second - first - 1),
                       .use = use,
                       .managed_by = "spec.managedBy"};
  kind.plural = plurals.json()[text].str_or(guess_plural(kind.name));
  check_kind_names(value, kind);
  if (!has_kind(config, kind.framework())) config.custom_kinds.push_back(std::move(kind));
}

}  // namespace

const std::vector<KindDescription>& shipped_kinds() {
  static const std::vector<KindDescription> kKinds = [] {
    const YamlDocument document = parse_yaml(kShippedKinds).value();
    ConfigFindings findings;
    std::vector<KindDescription> kinds;
    for (Value item : ConfigValue(document, findings).items())
      kinds.push_back(read_description(item));
    if (findings.error) std::abort();
    return kinds;
  }();
  return kKinds;
}

void read_kinds(Value root, Config& config) {
  const ConfigValue ours = root.member("kferry");
  const ConfigValue integrations = root.member("integrations");
  const ConfigValue plurals = ours.member("plurals");
  for (const auto& [name, plural] : plurals.entries()) plural.text();
  // The first description of a kind stands, so the fuller ones come first.
  read_own_kinds(ours.member("kinds"), config);
  read_frameworks(integrations.member("frameworks"), config);
  for (Value item : root.member("multiKueue").member("externalFrameworks").items()) {
    item.fields({{"name", [&](Value v) { read_external(v, Use::Dispatched, plurals, config); }}});
  }
  for (Value item : integrations.member("externalFrameworks").items())
    read_external(item, Use::Owner, plurals, config);
}

}  // namespace kferry
