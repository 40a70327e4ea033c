// For tests of what people can do who have only a stock role in their namespace, and only the hub.
#pragma once

#include "e2e/harness/fallback_fixture.h"
#include "e2e/harness/plugin.h"

namespace kferry::e2e {

class ResearcherFixture : public FallbackFixture {
 protected:
  static std::string account_of(const std::string& role) {
    return fmt::format("system:serviceaccount:{}:{}", test_namespace(), role);
  }

  // On the hub, in the test's namespace.
  static Outcome kubectl(const Words& words) {
    Words all{"kubectl", "--kubeconfig", settings()->kubeconfig, "--context",
              "hub",     "-n",           test_namespace()};
    all.insert(all.end(), words.begin(), words.end());
    return Command(all).wait();
  }

  static bool may(const std::string& role, const std::string& verb, const std::string& resource) {
    return kubectl({"auth", "can-i", verb, resource, "--as", account_of(role)}).ok;
  }

  // Its account is named like the role.
  std::map<std::string, kube::Credentials> contexts_with(const std::string& role) {
    const kube::Credentials credentials = account_with(hub, role, "[]");
    bind_role(hub, role, test_namespace(), role);
    eventually(role + " is in force", [&] { return may(role, "list", "workloads"); });
    return {{"hub", credentials}};
  }
};

}  // namespace kferry::e2e
