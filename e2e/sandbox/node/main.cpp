// kferry-node-simulator: stands in for the kubelets of one sandbox cluster.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>

#include "common/kube/controller/cache.h"
#include "common/kube/controller/reconciler.h"
#include "common/kube/loop/log.h"
#include "e2e/sandbox/node/log_server.h"

namespace kferry::node {
namespace {

class Simulator {
 public:
  explicit Simulator(kube::Cluster& cluster)
      : cluster_(cluster),
        names_{cluster.name() + "-node-1", cluster.name() + "-node-2"},
        nodes_(cluster, {.kind = &kinds::kNode}),
        leases_(cluster, {.kind = &kinds::kLease, .ns = std::string(kLeaseNamespace)}),
        pods_(cluster, {.kind = &kinds::kPod, .field_selector = "spec.nodeName!="}),
        node_work_(cluster, {.decide = [this](const Key& key) { return plan_node(key); }}),
        pod_work_(cluster, {.decide = [this](const Key& key) { return plan_pod(key); },
                            .max_plans_in_flight = 8}) {
    for (const std::string& name : names_) node_work_.add({.name = name});
    nodes_.on_change([this](const auto& change) {
      node_work_.add(change.key());
      if (!works(change.before.get()) && works(change.after.get())) {
        look_at_pods_on(change.key().name);
      }
    });
    leases_.on_change([this](const auto& change) { node_work_.add({.name = change.key().name}); });
    pods_.on_change([this](const auto& change) {
      if (!change.after) histories_.erase(change.key());
      pod_work_.add(change.key());
    });
  }

 private:
  bool is_own(const std::string& name) const {
    return std::ranges::find(names_, name) != names_.end();
  }

  bool works(const Object* node) const {
    return node != nullptr && (is_own(node->meta.key.name) || asks_for_kubelet(*node)) &&
           !has_failed(*node);
  }

  void look_at_pods_on(const std::string& node) {
    for (const Object* pod : pods_.all()) {
      if (pod->json.at("spec.nodeName").str() == node) pod_work_.add(pod->meta.key);
    }
  }

  Plan plan_node(const Key& key) const {
    const Object* node = nodes_.find(key);
    if (!is_own(key.name) && (node == nullptr || !asks_for_kubelet(*node))) return {};
    return decide_node(key.name, node, leases_.find({std::string(kLeaseNamespace), key.name}),
                       cluster_.now().wall, logs_.port());
  }

  std::pair<const Object*, const PodHistory*> find_pod(const Key& key) const {
    const Object* pod = pods_.find(key);
    if (pod == nullptr || !histories_.contains(key)) return {};
    return {pod, &histories_.at(key)};
  }

  Plan plan_pod(const Key& key) {
    const Object* pod = pods_.find(key);
    if (pod == nullptr) return {};
    const std::string& node = pod->json.at("spec.nodeName").str();
    if (!works(nodes_.find_named(node))) return {};
    PodHistory& history = histories_[key];
    if (history.pod_ip.empty()) {
      // All added nodes share the third address.
      history.host_ip =
          fmt::format("192.0.2.{}", std::ranges::find(names_, node) - names_.begin() + 1);
      history.pod_ip = pod->json.at("status.podIP").str_or(next_pod_ip());
    }
    const WallTime now = cluster_.now().wall;
    history.note(*pod, now);
    return decide_pod(*pod, history, now);
  }

  std::string next_pod_ip() {
    const unsigned number = pods_seen_++;
    return fmt::format("10.244.{}.{}", number / 250 % 256, number % 250 + 2);
  }

  kube::Cluster& cluster_;
  std::array<std::string, 2> names_;
  kube::Cache<Object> nodes_;
  kube::Cache<Object> leases_;
  kube::Cache<Object> pods_;
  std::map<Key, PodHistory> histories_;
  unsigned pods_seen_ = 0;
  kube::Reconciler node_work_;
  kube::Reconciler pod_work_;
  LogServer logs_{cluster_.loop(), std::bind_front(&Simulator::find_pod, this)};
};

int run(int argc, char** argv) {
  std::string kubeconfig;
  std::string name;
  CLI::App app{
      "Plays the kubelets of two nodes, and of others that ask, without running anything."};
  app.add_option("--kubeconfig", kubeconfig, "An administrator's kubeconfig")->required();
  app.add_option("--name", name, "The nodes are NAME-node-1 and NAME-node-2")->required();
  CLI11_PARSE(app, argc, argv);

  log::configure(log::Level::Info, log::Format::Text);
  Result<kube::Credentials> credentials = kube::load_kubeconfig(kubeconfig);
  if (!credentials) {
    log::error("{}", credentials.error().message);
    return 1;
  }
  kube::Loop loop;
  bool terminated = false;
  const kube::Handle signals = loop.on_termination([&] { terminated = true; });
  kube::Cluster cluster(loop, std::move(*credentials), name, "kferry-node-simulator");
  Simulator simulator(cluster);
  loop.run_until([&] { return terminated; });
  return 0;
}

}  // namespace
}  // namespace kferry::node

int main(int argc, char** argv) {
  try {
    return kferry::node::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
