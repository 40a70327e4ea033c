// The account that the hub uses on a worker. Its rights are those that the agent's chart grants in
// hub-access.yaml and fence-rbac.yaml, and an end-to-end test compares the two.
#pragma once

#include "common/api/hub_access.h"
#include "common/config/config.h"
#include "common/kube/credentials/kubeconfig.h"

namespace kferry::kubectl {

struct Rule {
  std::string group;
  std::string resource;  // With its subresource, such as pods/log.
  std::vector<std::string> verbs;
  // What is lost without it, if jobs can be dispatched all the same.
  std::string_view only_for;
  std::string name;  // Empty for all objects.
};

struct Rights {
  std::vector<Rule> everywhere;
  std::vector<Rule> in_open_namespaces;
  // There too, and in a closed one until its copies are gone.
  std::vector<Rule> with_copies;

  static Rights of(const Config& config, std::span<const Kind* const> propagated,
                   std::string_view account);
  void allow_exec();
};

// As with the charts' default values.
Config default_chart_config();
// In the agent's namespace.
Rule fence_rule();

// The write that creates it, with the labels of what `join` makes.
Action manifest(const Kind& kind, const Key& key, Json::Object members = {});
// Whether `join` made it. It changes no other object unasked.
bool is_from_join(const Json& object);

// What the account may do in the namespaces that are open to it. One role carries `access`.
std::vector<Action> namespace_roles(const HubAccess& access, const Rights& rights);
// Its other roles, and their bindings.
std::vector<Action> other_roles(const Key& account, const Rights& rights);
// Its admission policies, each followed by its binding. The one for the copies comes last.
std::vector<Action> policies_for(const HubAccess& access, const Rights& rights);
// The Secret with a kubeconfig for these credentials, and the MultiKueueCluster.
std::vector<Action> hub_manifests(const std::string& worker, const Key& secret,
                                  const kube::Credentials& credentials);

}  // namespace kferry::kubectl
