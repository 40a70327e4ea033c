// The adapter for AppWrappers, whose components are objects of any kind. What admission adds to
// their Pods is listed beside them, for the AppWrapper's controller to apply.
#include <algorithm>

#include "common/jobs/generic_adapter.h"
#include "common/jobs/pod_template.h"

namespace kferry::jobs {
namespace {

constexpr std::string_view kComponents = "spec.components";

std::string path_of_component(size_t index) { return fmt::format("{}.{}.", kComponents, index); }

// For a component that does not declare its pod sets. Empty for a kind that has no Pods.
std::span<const PodSetDescription> usual_pod_sets(const Json& object) {
  static const std::vector<PodSetDescription> kReplicated{
      {.pod_template = "spec.template", .replicas = "spec.replicas"}};
  static const std::vector<PodSetDescription> kBatch{
      {.pod_template = "spec.template",
       .pods_per_replica = {"spec.parallelism", "spec.completions"},
       .pod_index_label = "batch.kubernetes.io/job-completion-index"}};
  static const std::vector<PodSetDescription> kItself(1);
  const Owner type{.api_version = object["apiVersion"].str(), .kind = object["kind"].str()};
  if (type.is(kinds::kPod)) return kItself;
  if (type.is(kinds::kJob)) return kBatch;
  if (type.is(kinds::kDeployment) || type.is(kinds::kStatefulSet)) return kReplicated;
  for (const KindDescription& kind : shipped_kinds()) {
    if (type.is({kind.group, kind.version, kind.name})) return kind.pod_sets;
  }
  return {};
}

PodSetPaths paths_of_component(const Json& object, const std::string& at) {
  const Json& declared = object.at(at + "podSets");
  if (declared.empty())
    return find_paths(usual_pod_sets(object.at(at + "template")), object, at + "template.");
  std::vector<PodSetPath> paths;
  for (size_t i = 0; i < declared.items().size(); ++i) {
    // Such as template.spec.replicatedJobs[0].template.spec.template.
    std::string steps = declared.item(i)["path"].str();
    std::ranges::replace(steps, '[', '.');
    std::erase(steps, ']');
    Result<Json> pod = template_at(object, at + steps);
    if (!pod) return within(fmt::format("{}podSets.{}.path", at, i), pod.error());
    const int64_t replicas = TRY(count_at(object, fmt::format("{}podSets.{}.replicas", at, i)));
    for (const auto& [key, value] : declared.item(i)["annotations"].members())
      pod->edit_at("metadata.annotations").edit(key) = value;
    paths.push_back({.path = at + steps, .pod = std::move(*pod), .replicas = replicas});
  }
  return paths;
}

// What AppWrapper's library leaves of a container, with the API server's defaults.
Json as_kueue_reads(const Json& container) {
  const std::string& image = container["image"].str();
  const std::string name = image.substr(0, image.find('@'));
  const size_t colon = name.rfind(':');
  const bool has_tag = colon != std::string::npos && name.find('/', colon) == std::string::npos;
  const bool is_latest = has_tag ? name.ends_with(":latest") : !image.contains('@');
  Json kept = Json::object({{"imagePullPolicy", is_latest ? "Always" : "IfNotPresent"},
                            {"terminationMessagePath", "/dev/termination-log"},
                            {"terminationMessagePolicy", "File"}});
  for (const char* field : {"name", "image", "command", "args", "resources.requests",
                            "resources.limits", "imagePullPolicy", "terminationMessagePath",
                            "terminationMessagePolicy", "securityContext"}) {
    if (!container.at(field).is_null()) kept.edit_at(field) = container.at(field);
  }
  return kept;
}

class AppWrapperAdapter final : public GenericAdapter {
 public:
  using GenericAdapter::GenericAdapter;

  void as_offered(Json& pod) const override {
    for (const char* list : {"spec.containers", "spec.initContainers"}) {
      if (!pod.at(list).empty()) pod.edit_at(list) = pod.at(list).map_items(as_kueue_reads);
    }
  }

 private:
  PodSetPaths find_pod_sets(const Job& job, const Json& object) const override {
    constexpr size_t kNameBytes = 60;
    std::string name = job.meta.key.name.substr(0, kNameBytes);
    std::ranges::replace(name, '.', '-');
    std::vector<PodSetPath> all;
    for (size_t i = 0; i < object.at(kComponents).items().size(); ++i) {
      std::vector<PodSetPath> found = TRY(paths_of_component(object, path_of_component(i)));
      for (PodSetPath& pod_set : found) {
        pod_set.name = fmt::format("{}-{}", name, all.size());
        all.push_back(std::move(pod_set));
      }
    }
    if (all.empty()) return invalid("{} has nothing that makes Pods", kComponents);
    return all;
  }

  Result<void> place(Json& object, std::span<const PodSetPath> paths,
                     std::span<const Placement> placements) const override {
    erase_infos(object);
    size_t component = 0;
    for (size_t i = 0; i < paths.size(); ++i) {
      while (!paths[i].path.starts_with(path_of_component(component))) ++component;
      Json whole = paths[i].pod;
      TRY(within(paths[i].path, apply_placement(whole, placements[i])));
      const Json added = merge_diff(paths[i].pod, whole);
      Json info = Json::object();
      for (const char* field : {"annotations", "labels"})
        info.set_nonempty(field, added["metadata"][field]);
      for (const char* field : {"nodeSelector", "schedulingGates"})
        info.set_nonempty(field, added["spec"][field]);
      info.set_nonempty("tolerations", placements[i].tolerations);
      object.edit_at(path_of_component(component) + "podSetInfos").push(std::move(info));
    }
    return {};
  }

  bool is_placed(const Job& /*job*/, const Json& object) const override {
    return std::ranges::any_of(object.at(kComponents).items(),
                               [](const Json& each) { return !each["podSetInfos"].empty(); });
  }

  void unplace(const Job& /*job*/, Json& object, const Workload* /*workload*/) const override {
    erase_infos(object);
  }

  static void erase_infos(Json& object) {
    for (Json& component : object.edit_at(kComponents).edit_items()) component.erase("podSetInfos");
  }
};

}  // namespace

std::unique_ptr<Adapter> make_app_wrapper_adapter(const CustomKind& custom) {
  return std::make_unique<AppWrapperAdapter>(custom);
}

}  // namespace kferry::jobs
