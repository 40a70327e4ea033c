// Node fit against the real kube-scheduler, on random nodes and Pods.
#include <algorithm>
#include <cstdlib>

#include "common/fit/check.h"
#include "e2e/harness/fit_cases.h"
#include "e2e/harness/fixture.h"
#include "e2e/harness/nodes.h"

namespace kferry::e2e {
namespace {

// A round must end within the 50 s for which a node without a kubelet counts as ready.
constexpr uint32_t kRounds = 8;
constexpr uint32_t kCasesPerRound = 40;

constexpr std::string_view kCauses[] = {
    "insufficient cpu",  "insufficient memory",
    "insufficient pods", "insufficient example.com/gpu",
    "cordoned",          "not matching the node selector or affinity",
    "not ready",         "with untolerated taint",
    fit::kPortInUse,     fit::kAntiAffinity};

uint32_t chosen_seed() {
  const char* text = std::getenv("KFERRY_FIT_SEED");
  const std::optional<int64_t> seed = parse_integer(text != nullptr ? text : "1");
  if (!seed) fail("KFERRY_FIT_SEED must be a number");
  return static_cast<uint32_t>(*seed);
}

template <typename T>
std::shared_ptr<const T> decoded(const Json& object) {
  return std::make_shared<const T>(T::decode(object));
}

struct Verdict {
  std::vector<std::string> nodes_with_room;
  std::optional<std::string> not_now;
  std::optional<std::string> never;
  // The same, asked of a template as a Workload would hold it.
  std::optional<std::string> never_as_template;

  // `node` is where kube-scheduler put the Pod, or empty.
  bool agrees_with(const std::string& node) const {
    if (node.empty()) return nodes_with_room.empty() && not_now;
    return std::ranges::count(nodes_with_room, node) == 1 && !not_now && !never &&
           !never_as_template;
  }
};

class SameAsKubeScheduler : public Fixture {
 protected:
  SameAsKubeScheduler() {
    for (const Manifest& each : fit_namespaces()) {
      const Ref space = cluster.create(each);
      spaces.push_back(space);
      // Without a name, this follows all of the namespace's Pods.
      cluster.ref(kinds::kPod, {.ns = space.key.name});
      eventually(cluster.ref(kinds::kServiceAccount, {space.key.name, "default"}), exists());
    }
    marker = add_node(cluster, {"marker"});
  }

  ~SameAsKubeScheduler() override {
    attempt([this] { clear(); });
  }

  void play_round(const std::vector<FitCase>& cases) {
    set_up_nodes(cases);
    set_up_residents(cases);
    await_scheduler(cases.front().number);
    std::vector<Action> creations;
    creations.reserve(cases.size());
    for (const FitCase& each : cases) creations.push_back(to_create(kinds::kPod, each.candidate));
    const std::vector<Json> candidates = cluster.call_all(creations);
    for (size_t i = 0; i < cases.size(); ++i) compare(cases[i], candidates[i]);
    clear();
  }

  std::map<std::string_view, int> tally;

 private:
  Ref recorded(const Kind& kind, const Json& object) { return {&cluster, &kind, key_of(object)}; }

  Action to_create(const Kind& kind, const Json& object) {
    deletions.push_back(force_delete(key_of(object)));
    deletions.back().kind = &kind;
    return create(kind, object, "create");
  }

  // Candidates go first, or kube-scheduler would try them again as each resident and node goes.
  void clear() {
    std::ranges::reverse(deletions);
    cluster.call_all(std::exchange(deletions, {}));
  }

  void set_up_nodes(const std::vector<FitCase>& cases) {
    std::vector<Action> creations;
    for (const FitCase& each : cases) {
      for (const Json& node : each.nodes) creations.push_back(to_create(kinds::kNode, node));
    }
    // kube-scheduler goes by the taints, which the node controller sets a moment later.
    for (const Json& node : cluster.call_all(creations)) {
      eventually(recorded(kinds::kNode, node),
                 (is_false("Ready") || !tainted(kNotReady)) &&
                     (!has("spec.unschedulable") || tainted(kUnschedulable)));
    }
  }

  void set_up_residents(const std::vector<FitCase>& cases) {
    std::vector<Action> creations;
    std::vector<Action> endings;
    for (const FitCase& each : cases) {
      for (const Json& resident : each.residents) {
        creations.push_back(to_create(kinds::kPod, resident));
        if (resident["status"].empty()) continue;
        endings.push_back({Action::Verb::PatchStatus, &kinds::kPod, key_of(resident),
                           Json::object({{"status", resident["status"]}}), "end"});
      }
    }
    cluster.call_all(creations);
    cluster.call_all(endings);
  }

  // Watches keep order. A scheduler that binds a new Pod by a new label has seen all before them.
  void await_scheduler(uint32_t mark) {
    const std::string value = std::to_string(mark);
    relabel(marker, "mark", value);
    const Json probe =
        on_test_nodes(pod("probe-" + value, {.queue = "", .node_selector = {{"mark", value}}}))
            .json;
    cluster.call(to_create(kinds::kPod, probe));
    eventually(recorded(kinds::kPod, probe), has("spec.nodeName"));
  }

  Verdict judge(const FitCase& given, const Json& candidate) {
    fit::Cluster model;
    for (const Ref& space : spaces) model.update(space.key, decoded<Namespace>(space.now()));
    for (const Json& node : given.nodes) {
      model.update(key_of(node), decoded<fit::Node>(recorded(kinds::kNode, node).now()));
    }
    for (const Json& resident : given.residents) {
      const Json stored = eventually(recorded(kinds::kPod, resident),
                                     phase(resident.at("status.phase").str_or("Pending")));
      model.update(nullptr, decoded<fit::Pod>(stored));
    }
    const auto why_not = [&](const fit::PodConstraints& shape, fit::ExistingPods company) {
      const fit::GangMember alone[] = {{.constraints = &shape}};
      return fit::why_no_fit(model, alone, company);
    };
    const fit::Pod asking = fit::Pod::decode(candidate);
    const fit::PodConstraints pattern =
        fit::PodConstraints::of_template(given.candidate, asking.meta.key.ns, {}).value();
    Verdict verdict{.not_now = why_not(asking.constraints, fit::ExistingPods::All),
                    .never = why_not(asking.constraints, fit::ExistingPods::DaemonSetOnly),
                    .never_as_template = why_not(pattern, fit::ExistingPods::DaemonSetOnly)};
    for (const auto& [name, host] : model.node_infos()) {
      if (fit::room_now(model, asking, name) > 0) verdict.nodes_with_room.push_back(name);
    }
    return verdict;
  }

  void compare(const FitCase& given, const Json& candidate) {
    const Json outcome =
        eventually(recorded(kinds::kPod, candidate),
                   has("spec.nodeName") || is_false("PodScheduled", "Unschedulable"));
    const std::string& node = outcome.at("spec.nodeName").str();
    const Verdict verdict = judge(given, candidate);
    EXPECT_TRUE(verdict.agrees_with(node)) << fmt::format(
        "Case {}\nkube-scheduler: {}\nroom now on: {}\nnot now: {}\nnever: {}\nnever, as a "
        "template: {}\nnodes: {}\nresidents: {}\ncandidate: {}",
        given.number, node.empty() ? outcome.at("status.conditions").dump() : "bound to " + node,
        Json::of(verdict.nodes_with_room).dump(), verdict.not_now.value_or("-"),
        verdict.never.value_or("-"), verdict.never_as_template.value_or("-"),
        Json::array(given.nodes).dump(), Json::array(given.residents).dump(),
        given.candidate.dump());

    ++tally[!node.empty() ? "bound" : verdict.never ? "never" : "busy"];
    for (const std::string_view cause : kCauses) {
      if (verdict.not_now.value_or("").contains(cause)) ++tally[cause];
    }
  }

  TestCluster& cluster = worker2;
  std::vector<Ref> spaces;
  Ref marker;
  std::vector<Action> deletions;
};

TEST_F(SameAsKubeScheduler, APodFitsNowExactlyIfItGetsBound) {
  if (hub.minor_version() < 34)
    GTEST_SKIP() << "An older kube-scheduler ignores the host ports of sidecars";
  const uint32_t seed = chosen_seed();
  fmt::print("KFERRY_FIT_SEED={}\n", seed);
  for (uint32_t round = 0; round < kRounds; ++round) {
    std::vector<FitCase> cases;
    cases.reserve(kCasesPerRound);
    for (uint32_t i = 0; i < kCasesPerRound; ++i) {
      cases.push_back(draw_fit_case(seed, round * kCasesPerRound + i));
    }
    play_round(cases);
  }

  for (const auto& [what, count] : tally) fmt::print("{:5} {}\n", count, what);
  EXPECT_GE(tally["bound"], 80);
  EXPECT_GE(tally["never"], 50);
  EXPECT_GE(tally["busy"], 25);
  for (const std::string_view cause : kCauses) EXPECT_GE(tally[cause], 5) << cause;
}

}  // namespace
}  // namespace kferry::e2e
