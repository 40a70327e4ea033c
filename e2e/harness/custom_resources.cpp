#include "e2e/harness/custom_resources.h"

#include <cstdlib>

namespace kferry::e2e {
namespace {

constexpr Kind kCrd{"apiextensions.k8s.io", "v1", "CustomResourceDefinition",
                    "customresourcedefinitions"};

std::filesystem::path published_folder() {
  const char* folder = std::getenv("KFERRY_PUBLISHED_CRDS");
  return folder != nullptr ? folder : "";
}

Key crd_key(const Kind& kind) { return {.name = fmt::format("{}.{}", kind.plural, kind.group)}; }

Json crd_of(const Kind& kind) {
  if (has_published_crds() && kind.group != custom::kRender.group) {
    return published_crd(kind.group, kind.plural);
  }
  Json crd = new_object(kCrd, crd_key(kind));
  // The API server asks this of groups under k8s.io, such as Spark's.
  crd.edit("metadata").edit("annotations").edit("api-approved.kubernetes.io") = "unapproved";
  crd.edit("spec") =
      yaml(fmt::format(R"(
group: {}
names: {{kind: {}, plural: {}}}
scope: {}
versions:
  - name: {}
    served: true
    storage: true
    subresources: {{status: {{}}}}
    schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}})",
                       kind.group, kind.name, kind.plural,
                       &kind == &custom::kClusterRuntime ? "Cluster" : "Namespaced", kind.version));
  return crd;
}

}  // namespace

bool has_published_crds() { return !published_folder().empty(); }

Json published_crd(std::string_view group, std::string_view plural) {
  static std::map<std::string, Json> known;
  const std::string file = published_folder() / fmt::format("{}_{}.yaml", group, plural);
  if (!known.contains(file)) {
    const Result<std::string> text = kube::read_file(file);
    if (!text) fail("KFERRY_PUBLISHED_CRDS: " + text.error().message);
    known[file] = yaml(*text);
  }
  return known[file];
}

void install_crds(TestCluster& cluster, const std::vector<const Kind*>& kinds) {
  std::vector<Action> actions;
  actions.reserve(kinds.size());
  for (const Kind* kind : kinds) actions.push_back(create(kCrd, crd_of(*kind), "install"));
  cluster.call_all(actions);
  for (const Kind* kind : kinds) {
    // The API server takes seconds over each of the published ones.
    const SteadyTime limit = loop().now().steady + 4 * kPatience;
    while (!cluster.try_call(read(*kind, {}, "list"))) {
      if (loop().now().steady > limit)
        fail(cluster.name() + " never served " + crd_key(*kind).name);
      pause(20ms);
    }
  }
}

void remove_crds(TestCluster& cluster, const std::vector<const Kind*>& kinds) {
  std::vector<Action> actions;
  actions.reserve(kinds.size());
  for (const Kind* kind : kinds) {
    actions.push_back({Action::Verb::Delete, &kCrd, crd_key(*kind), Json::object(), "remove"});
  }
  cluster.call_all(actions);
}

}  // namespace kferry::e2e
