// The blocks of the configuration file that are about workers and replicas.
#include <algorithm>

#include "common/base/text.h"
#include "common/config/config_blocks.h"

namespace kferry {
namespace {

std::string read_origin(Value value) {
  std::string origin = value.text();
  // It becomes a label value and part of a label selector.
  std::string plain = lowercase(origin);
  std::ranges::replace_if(plain, [](char c) { return c == '_' || c == '.'; }, '-');
  if (!is_dns_label(plain)) value.fail("expected a label value: letters, digits, '-', '_' or '.'");
  return origin;
}

Dispatcher read_dispatcher(Value value) {
  const std::string name = value.text();
  if (name == "kueue.x-k8s.io/multikueue-dispatcher-all-at-once") return Dispatcher::AllAtOnce;
  if (name == "kueue.x-k8s.io/multikueue-dispatcher-incremental") return Dispatcher::Incremental;
  // Any other name would leave every job waiting for a controller that does not exist.
  if (name.empty() || name.starts_with("kueue.x-k8s.io/")) {
    value.fail(
        "expected kueue.x-k8s.io/multikueue-dispatcher-all-at-once or -incremental, or the name of "
        "your own dispatcher");
  }
  return Dispatcher::External;
}

ExecPlugin read_plugin(Value block) {
  ExecPlugin plugin;
  block.fields({
      {"name", [&](Value v) { plugin.name = v.text(); }},
      {"command", [&](Value v) { plugin.command = v.text(); }},
      {"args", [&](Value v) { plugin.args = v.texts(); }},
      {"allowMoreArgs", [&](Value v) { plugin.allow_more_args = v.flag(); }},
      {"allowEnv", [&](Value v) { plugin.allowed_env = v.texts(); }},
  });
  if (plugin.name.empty()) block.fail("needs a name: the exec command as kubeconfigs spell it");
  if (plugin.command.empty()) plugin.command = plugin.name;
  return plugin;
}

AccessProvider read_access_provider(Value block) {
  AccessProvider provider;
  const auto is_text = [](Value v) { v.text(); };
  const auto read_version = [](Value v) {
    v.one_of({"client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"});
  };
  const auto read_variable = [&](Value v) { v.fields({{"name", is_text}, {"value", is_text}}); };
  const auto read_exec = [&](Value exec) {
    exec.fields({{"apiVersion", read_version},
                 {"command", is_text},
                 {"args", each_item(is_text)},
                 {"env", each_item(read_variable)},
                 {"provideClusterInfo", [](Value v) { v.flag(); }},
                 {"installHint", is_text},
                 {"interactiveMode", is_text}});
    provider.exec = exec.json();
    provider.exec.erase("interactiveMode");
  };
  block.fields({{"name", [&](Value v) { provider.name = v.text(); }}, {"execConfig", read_exec}});
  if (provider.name.empty() || provider.exec["command"].empty() ||
      provider.exec["apiVersion"].empty())
    block.fail("needs a name, and an execConfig with apiVersion and command");
  return provider;
}

void read_cluster_profile(Value block, CredentialsConfig& config) {
  const ConfigValue::Reader read_list =
      each_item([&](Value v) { config.access_providers.push_back(read_access_provider(v)); });
  block.fields({{"accessProviders", read_list}, {"credentialsProviders", read_list}});
  if (!block.json()["accessProviders"].empty() && !block.json()["credentialsProviders"].empty())
    block.fail("has both accessProviders and its older name, credentialsProviders");
}

}  // namespace

void read_multikueue(Value block, Config& config) {
  const auto read_step = [&](Value v) { config.incremental_step = v.integer(1, INT32_MAX); };
  block.fields({
      {"origin", [&](Value v) { config.origin = read_origin(v); }},
      {"workerLostTimeout", [&](Value v) { config.worker_lost_timeout = v.duration(); }},
      {"dispatcherName", [&](Value v) { config.dispatcher = read_dispatcher(v); }},
      {"gcInterval", [&](Value v) { config.sweep_interval = v.duration(); }},
      {"incrementalDispatcherConfig", [&](Value v) { v.fields({{"stepSize", read_step}}); }},
      {"externalFrameworks", read_with_kinds},
      {"clusterProfile", [&](Value v) { read_cluster_profile(v, config.credentials); }},
  });
}

void read_election(Value block, ElectionConfig& config) {
  // As in Kueue, an empty or zero value stands for the default.
  const auto duration = [](Duration& target) {
    return [&target](Value v) { target = v.duration() > Duration{} ? v.duration() : target; };
  };
  const auto name = [](std::string& target) {
    return [&target](Value v) {
      if (!v.text().empty() && !is_dns_name(v.text())) v.fail("expected the name of an object");
      if (!v.text().empty()) target = v.text();
    };
  };
  block.fields({
      {"leaderElect", [&](Value v) { config.enabled = v.flag(); }},
      {"leaseDuration", duration(config.lease_duration)},
      {"renewDeadline", duration(config.renew_deadline)},
      {"retryPeriod", duration(config.retry_period)},
      {"resourceLock",
       [](Value v) {
         if (v.text() != "leases") only_tunes(v);
       }},
      {"resourceName", name(config.lease_name)},
      {"resourceNamespace", name(config.lease_namespace)},
  });
  if (config.enabled && (config.retry_period >= config.renew_deadline ||
                         config.renew_deadline >= config.lease_duration)) {
    block.fail("retryPeriod must be less than renewDeadline, and that less than leaseDuration");
  }
}

void read_credentials(Value block, CredentialsConfig& config) {
  const auto read_folder = [&](Value v) {
    config.folder = v.text();
    if (!config.folder.starts_with('/')) v.fail("expected an absolute path");
  };
  const auto add_plugin = [&](Value item) { config.exec_plugins.push_back(read_plugin(item)); };
  block.fields({{"kubeconfigFolder", read_folder}, {"execPlugins", each_item(add_plugin)}});
}

}  // namespace kferry
