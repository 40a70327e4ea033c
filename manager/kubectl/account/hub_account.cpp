#include "manager/kubectl/account/hub_account.h"

#include <algorithm>

#include "common/base/text.h"

namespace kferry::kubectl {
namespace {

constexpr Kind kClusterRoleBinding{kinds::kRbacGroup, "v1", "ClusterRoleBinding",
                                   "clusterrolebindings"};
constexpr Kind kRole{kinds::kRbacGroup, "v1", "Role", "roles"};
constexpr std::string_view kManagedBy = "app.kubernetes.io/managed-by";
constexpr std::string_view kPlugin = "kubectl-kferry";

enum class Patches { No, Yes };

// What it has made, it must be able to follow and stop in a namespace that has been closed since.
void allow_copies(Rights& rights, const std::string& group, const std::string& plural,
                  Patches patches) {
  rights.in_open_namespaces.push_back({group, plural, {"create", "get"}});
  rights.with_copies.push_back({group, plural, {"delete", "list", "watch"}});
  if (patches == Patches::Yes) rights.with_copies.back().verbs.emplace_back("patch");
}

// The agent's chart gives these to the agent. An account from `join` may be on a worker without
// one.
std::vector<Rule> binder_rules(std::string_view account) {
  const std::string rbac(kinds::kRbacGroup);
  std::vector<Rule> rules{{rbac, "rolebindings", {"create"}}};
  for (const std::string& name : {namespace_role_of(account), copies_role_of(account)}) {
    rules.push_back({.group = rbac, .resource = "clusterroles", .verbs = {"bind"}, .name = name});
    rules.push_back(
        {.group = rbac, .resource = "rolebindings", .verbs = {"patch", "delete"}, .name = name});
  }
  return rules;
}

Action role(const Kind& kind, const Key& key, const std::vector<Rule>& rules) {
  Json list = Json::array();
  for (const Rule& rule : rules) {
    Json entry = Json::object({{"apiGroups", Json::array({rule.group})},
                               {"resources", Json::array({rule.resource})},
                               {"verbs", Json::of(rule.verbs)}});
    if (!rule.name.empty()) entry.edit("resourceNames").push(rule.name);
    list.push(std::move(entry));
  }
  return manifest(kind, key, {{"rules", std::move(list)}});
}

Action binding(const Kind& kind, const Kind& role_kind, const Key& key, const Key& account) {
  const Json subject =
      Json::object({{"kind", "ServiceAccount"}, {"name", account.name}, {"namespace", account.ns}});
  const Json reference =
      Json::object({{"apiGroup", kinds::kRbacGroup}, {"kind", role_kind.name}, {"name", key.name}});
  return manifest(kind, key, {{"roleRef", reference}, {"subjects", Json::array({subject})}});
}

}  // namespace

Config default_chart_config() {
  Config config{.frameworks = {"batch/job", "pod", "deployment", "statefulset"},
                .custom_kinds = shipped_kinds()};
  for (const KindDescription& kind : config.custom_kinds)
    config.frameworks.push_back(kind.framework());
  return config;
}

Rights Rights::of(const Config& config, std::span<const Kind* const> propagated,
                  std::string_view account) {
  constexpr std::string_view kQuota = "reading its quota, and retrying as soon as that changes";
  constexpr std::string_view kOpenings = "retrying as soon as a namespace opens";
  constexpr std::string_view kDeletions = "moving the jobs of a namespace that is deleted";
  constexpr std::string_view kReferences = "checking what a job names before it is sent";
  constexpr std::string_view kLogs = "`kubectl kferry logs` and `pods`";
  const std::string kueue(kinds::kKueue);
  const std::string rbac(kinds::kRbacGroup);
  const std::string name = namespace_role_of(account);
  Rights rights{
      .everywhere = {{kueue, "clusterqueues", {"list", "watch"}, kQuota},
                     {kueue, "localqueues", {"list", "watch"}, kOpenings},
                     {"", "namespaces", {"list", "watch"}, kDeletions},
                     {rbac, "clusterroles", {"list", "watch"}, kOpenings, name},
                     {rbac, "rolebindings", {"list", "watch"}, kOpenings, name},
                     {rbac, "rolebindings", {"list", "watch"}, kOpenings, copies_role_of(account)}},
      .in_open_namespaces = {{kueue, "workloads", {"create", "get"}},
                             {"", "serviceaccounts", {"get"}, kReferences},
                             {"", "persistentvolumeclaims", {"get"}, kReferences},
                             {"", "pods", {"list"}, kLogs},
                             {"", "events", {"list"}, kLogs},
                             {"", "pods/log", {"get"}, kLogs}},
      .with_copies = {{kueue, "workloads", {"delete", "list", "watch", "patch"}}}};
  if (config.enables("pod")) allow_copies(rights, "", "pods", Patches::Yes);
  if (config.enables("batch/job")) {
    allow_copies(rights, "batch", "jobs", Patches::Yes);
    rights.with_copies.push_back({"batch", "jobs/status", {"patch"}});
  }
  if (config.enables("statefulset")) allow_copies(rights, "apps", "statefulsets", Patches::Yes);
  for (const KindDescription& kind : config.custom_kinds) {
    if (kind.use == KindDescription::Use::Owner) continue;
    const bool is_queued = kind.use == KindDescription::Use::Queued;
    allow_copies(rights, kind.group, kind.plural, is_queued ? Patches::Yes : Patches::No);
  }
  for (const Kind& kind : kOwnersOfPods) {
    const Rule rule{std::string(kind.group), std::string(kind.plural), {"get"}, kLogs};
    const auto covers = [&](const Rule& each) {
      return each.group == rule.group && each.resource == rule.resource;
    };
    if (std::ranges::none_of(rights.in_open_namespaces, covers))
      rights.in_open_namespaces.push_back(rule);
  }
  for (const Kind* kind : propagated) {
    rights.in_open_namespaces.push_back({std::string(kind->group),
                                         std::string(kind->plural),
                                         {"create", "delete", "get", "patch"}});
  }
  return rights;
}

void Rights::allow_exec() {
  for (const char* resource : {"pods/exec", "pods/portforward"})
    in_open_namespaces.push_back({"", resource, {"create", "get"}});
}

Rule fence_rule() {
  return {"coordination.k8s.io", "leases", {"create", "patch"}, "onWorkerLost: Fence"};
}

Action manifest(const Kind& kind, const Key& key, Json::Object members) {
  Json object = new_object(kind, key);
  object.edit_at("metadata.labels") =
      Json::object({{std::string(kManagedBy), kPlugin}, {"app.kubernetes.io/part-of", "kferry"}});
  for (auto& [name, value] : members) object.edit(name) = std::move(value);
  return create(kind, std::move(object), "create");
}

bool is_from_join(const Json& object) {
  return object.at("metadata.labels")[kManagedBy].str() == kPlugin;
}

std::vector<Action> namespace_roles(const HubAccess& access, const Rights& rights) {
  const std::string& account = access.account.name;
  Action annotated =
      role(kinds::kClusterRole, {.name = namespace_role_of(account)}, rights.in_open_namespaces);
  annotated.body.edit_at("metadata.annotations").edit(kHubAccess) = access.encode();
  return {role(kinds::kClusterRole, {.name = copies_role_of(account)}, rights.with_copies),
          std::move(annotated)};
}

std::vector<Action> other_roles(const Key& account, const Rights& rights) {
  const Key everywhere{.name = account.name};
  const Key binder{.name = account.name + "-binder"};
  const Key fence{account.ns, account.name + "-fence"};
  return {role(kinds::kClusterRole, binder, binder_rules(account.name)),
          binding(kClusterRoleBinding, kinds::kClusterRole, binder, account),
          role(kinds::kClusterRole, everywhere, rights.everywhere),
          binding(kClusterRoleBinding, kinds::kClusterRole, everywhere, account),
          role(kRole, fence, {fence_rule()}),
          binding(kinds::kRoleBinding, kRole, fence, account)};
}

std::vector<Action> hub_manifests(const std::string& worker, const Key& secret,
                                  const kube::Credentials& credentials) {
  Json spec;
  spec.edit_at("clusterSource.kubeConfig") =
      Json::object({{"locationType", "Secret"}, {"location", secret.name}});
  const Json kubeconfig =
      kube::kubeconfig_of(worker, {.server = credentials.server,
                                   .tls_server_name = credentials.tls_server_name,
                                   .ca_pem = credentials.ca_pem,
                                   .token = credentials.token});
  const Json data = Json::object({{"kubeconfig", base64_encode(kubeconfig.dump())}});
  return {manifest(kinds::kSecret, secret, {{"data", data}}),
          manifest(kinds::kMultiKueueCluster, {.name = worker}, {{"spec", std::move(spec)}})};
}

}  // namespace kferry::kubectl
