// Which of a worker's namespaces are open to a hub. In an open one the hub's account has two
// ClusterRoles, each through a RoleBinding of the role's name: ACCOUNT-namespace to start jobs, and
// ACCOUNT-copies to follow and stop them. The second outlasts the first until the copies are gone.
#pragma once

#include <array>

#include "common/api/plan.h"
#include "common/api/queues.h"

namespace kferry {

namespace kinds {
constexpr std::string_view kRbacGroup = "rbac.authorization.k8s.io";
inline constexpr Kind kClusterRole{kRbacGroup, "v1", "ClusterRole", "clusterroles"};
inline constexpr Kind kRoleBinding{kRbacGroup, "v1", "RoleBinding", "rolebindings"};
}  // namespace kinds

// On a Namespace, this label opens or closes it. On the ClusterRole, this annotation has the terms.
constexpr std::string_view kHubAccess = "kferry.io/hub-access";
constexpr std::string_view kChartsHubAccount = "kferry-hub";

std::string namespace_role_of(std::string_view account);
std::string copies_role_of(std::string_view account);
bool is_labelled_closed(const Meta& ns);

// What operators make their Pods through. The hub reads these to tell whose a Pod is.
inline constexpr std::array<Kind, 6> kOwnersOfPods{
    kinds::kJob,
    kinds::kStatefulSet,
    kinds::kDeployment,
    Kind{"apps", "v1", "ReplicaSet", "replicasets"},
    Kind{"jobset.x-k8s.io", "v1alpha2", "JobSet", "jobsets"},
    Kind{"ray.io", "v1", "RayCluster", "rayclusters"}};

struct HubAccess {
  // Who makes the RoleBindings. An account from `join` cannot count on there being an agent.
  enum class Binder { Agent, Hub };

  Key account;
  Binder binder = Binder::Agent;
  // Those that the account's admission policy lets it write under.
  std::vector<std::string> origins;

  // Nothing if the role has no terms, and so is bound by hand.
  static std::optional<HubAccess> of(const Meta& role);
  std::string encode() const;

  // Kubernetes' own and the account's, which are never open.
  std::vector<std::string> system_namespaces() const;
  bool operator==(const HubAccess&) const = default;
};

// One namespace, as whoever makes its RoleBindings sees it.
struct NamespaceAccess {
  const Meta& ns;
  std::vector<const LocalQueue*> queues;
  // Null where there is none.
  const Document* namespace_binding = nullptr;
  const Document* copies_binding = nullptr;
  bool may_have_copies = true;
};

// The writes that make the namespace's RoleBindings what they should be.
std::vector<Action> decide_bindings(const HubAccess& access, const NamespaceAccess& seen);

}  // namespace kferry
