#include "common/scheduler/assignment.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "common/api/names.h"
#include "common/scheduler/flavor_choice.h"
#include "common/scheduler/node_fit.h"
#include "common/scheduler/pod_set_constraints.h"
#include "common/scheduler/tas_assigner.h"

namespace kferry::scheduler {
namespace {

using Mode = Assignment::Mode;

// A search that stopped early at one flavor is taken up again at the next if the Workload as a
// whole did not work out. Several pod sets could keep that going for long.
constexpr int kMaxSearches = 64;

// For each pod set and resource group in turn, the flavor at which its search begins.
using Cursors = std::vector<size_t>;

// One walk through the pod sets, which ends at the first that cannot fit.
class Search {
 public:
  Search(const Preemptor& preemptor, const Listers& listers, const Cursors& cursors)
      : preemptor_(preemptor), listers_(listers), cursors_(cursors), next_(cursors.size()) {}

  // `fewer` Pods are left out of the pod set that allows it.
  Assignment run(const Demand& demand, int64_t fewer) {
    assignment_.admission.cluster_queue = preemptor_.queue.name;
    const bool federated = listers_.multikueue_check(preemptor_.spec) != nullptr;
    checks_nodes_ = demand.needs_node_fit && !federated;
    std::string message;
    for (const PodSetDemand& pod_set : demand.pod_sets) {
      std::vector<std::string> causes =
          place(pod_set, std::max(pod_set.count - fewer, pod_set.min_count));
      if (causes.empty()) continue;
      std::ranges::sort(causes);
      // What an earlier pod set lacks for now comes and goes, and would not help.
      if (reason::is_lasting(reason())) message.clear();
      message = fmt::format("{}{}couldn't assign flavors to pod set {}: {}", message,
                            message.empty() ? "" : "; ", pod_set.name, fmt::join(causes, ", "));
      if (FlavorFit{worst_}.is_no_fit()) break;
    }
    if (worst_ == FitMode::NoNodeFits) message += remedy_for_missing_nodes(listers_);
    if (worst_ != FitMode::Fit) assignment_.why = {reason(), std::move(message)};
    if (FlavorFit{worst_}.is_no_fit()) return std::move(assignment_);
    if (federated) delay_topology(demand);
    if (!federated && !listers_.topologies.all().empty()) delay_for_provisioning();
    if (std::optional<Explanation> mismatch = check_flavors_together(demand)) {
      assignment_.why = std::move(*mismatch);
    } else {
      assignment_.mode =
          listers_.topologies.all().empty() ? mode(preemptor_) : assign_topology(demand);
    }
    if (assignment_.mode == Mode::Preempt) check_may_preempt(demand);
    return std::move(assignment_);
  }

  const Cursors& next_cursors() const { return next_; }

 private:
  std::vector<std::string> place(const PodSetDemand& pod_set, int64_t count) {
    std::vector<std::string> causes = undeclared(pod_set);
    if (!causes.empty()) {
      worst_ = FitMode::NoMatchingFlavor;
      return causes;
    }
    assignment_.admission.pod_sets.push_back({.name = pod_set.name, .count = count});
    for (const ResourceGroup& group : preemptor_.spec.groups) {
      const size_t slot = slot_++;
      Resources wanted;
      for (const std::string& resource : group.covered) {
        const auto asked = pod_set.per_pod.find(resource);
        if (asked != pod_set.per_pod.end()) wanted[resource] = asked->second.times(count);
        if (resource == "pods") wanted[resource] = Quantity::units(count);
      }
      if (wanted.empty()) continue;
      FlavorChoice choice =
          choose_flavor({pod_set, group, wanted, assignment_.usage, cursors_[slot],
                         checks_nodes_ ? std::optional(count) : std::nullopt},
                        preemptor_, listers_);
      worst_ = std::min(worst_, choice.flavor_fit.mode);
      std::ranges::move(choice.causes, std::back_inserter(causes));
      next_[slot] = choice.resume_at;
      if (choice.flavor != nullptr) accept(choice, wanted);
    }
    // Another flavor for one of its groups cannot help with the group that cannot fit.
    if (FlavorFit{worst_}.is_no_fit()) {
      std::ranges::fill(std::span(next_).first(slot_).last(preemptor_.spec.groups.size()), 0);
    }
    return causes;
  }

  std::vector<std::string> undeclared(const PodSetDemand& pod_set) const {
    std::vector<std::string> causes;
    if (preemptor_.config.resources.ignore_undeclared) return causes;
    for (const auto& [resource, amount] : pod_set.per_pod) {
      const bool covered =
          std::ranges::any_of(preemptor_.spec.groups, [&](const ResourceGroup& group) {
            return std::ranges::count(group.covered, resource) > 0;
          });
      if (covered || !amount.positive()) continue;
      causes.push_back(fmt::format("resource {} unavailable in ClusterQueue", resource));
    }
    return causes;
  }

  void accept(const FlavorChoice& choice, const Resources& wanted) {
    PodSetAssignment& assignment = assignment_.admission.pod_sets.back();
    const std::string& flavor = choice.flavor->flavor;
    for (const auto& [resource, amount] : wanted) {
      assignment.flavors[resource] = flavor;
      assignment.usage[resource] = amount;
      assignment_.usage[{flavor, resource}] += amount;
    }
    for (const auto& [key, amount] : choice.lacking) assignment_.lacking[key] = amount;
    assignment_.borrow_height = std::max(assignment_.borrow_height, choice.max_borrow_height);
  }

  void check_may_preempt(const Demand& demand) {
    Explanation& why = assignment_.why;
    const auto has_no_worker = [&](const auto& each) {
      return demand.pod_sets.front().flavors_without_worker.contains(each.first.flavor());
    };
    if (demand.preemption_gated) {
      why.reason = "AdmissionGated";
      why.message += ". It could preempt, but its preemption gate is closed";
    } else if (demand.is_likely_rejected) {
      why.message += ". It preempts nobody, since every worker has rejected it before";
    } else if (std::ranges::any_of(assignment_.lacking, has_no_worker)) {
      why.message += ". It preempts nobody, since " + demand.why_no_worker;
    } else {
      return;
    }
    assignment_.mode = Mode::NoCandidates;
  }

  void delay_topology(const Demand& demand) {
    for (size_t i = 0; i < demand.pod_sets.size(); ++i) {
      PodSetAssignment& assignment = assignment_.admission.pod_sets[i];
      if (demand.pod_sets[i].topology.is_explicit() ||
          topology_of(assignment, listers_) != nullptr) {
        assignment.delayed = PodSetAssignment::Delayed::Pending;
      }
    }
  }

  // The nodes that it will be placed on are yet to be made.
  void delay_for_provisioning() {
    std::vector<PodSetAssignment>& pod_sets = assignment_.admission.pod_sets;
    if (std::ranges::none_of(pod_sets, [&](const PodSetAssignment& each) {
          return listers_.is_provisioned(each, preemptor_.spec);
        }))
      return;
    for (PodSetAssignment& each : pod_sets) {
      if (each.count > 0 && topology_of(each, listers_) != nullptr)
        each.delayed = PodSetAssignment::Delayed::Pending;
    }
  }

  // What only shows once all the flavors are known.
  std::optional<Explanation> check_flavors_together(const Demand& demand) const {
    const Admission& admission = assignment_.admission;
    for (size_t i = 0; i < demand.pod_sets.size(); ++i) {
      const PodSetAssignment& assignment = admission.pod_sets[i];
      if (demand.pod_sets[i].topology.is_explicit() && assignment.count > 0 &&
          assignment.delayed == PodSetAssignment::Delayed::No &&
          topology_of(assignment, listers_) == nullptr) {
        return Explanation{"NoMatchingFlavor",
                           fmt::format("couldn't assign flavors to pod set {}: it asks for a "
                                       "topology, and none of its flavors has one",
                                       assignment.name)};
      }
    }
    // With one flavor in all, its own check has said everything.
    const bool checked = admission.pod_sets.size() == 1 && preemptor_.spec.groups.size() == 1 &&
                         !admission.pod_sets.front().flavors.empty();
    if (!checks_nodes_ || checked) return {};
    return why_no_nodes(demand, admission, preemptor_.spec, listers_);
  }

  Mode assign_topology(const Demand& demand) {
    const TasAssigner tas(demand, assignment_.admission, listers_);
    if (tas.empty()) return mode(preemptor_);
    assignment_.tas_version = preemptor_.tas_usage->version();
    const Result<void> placed =
        tas.place(assignment_.admission, preemptor_.tas_usage->now(&preemptor_.queue));
    Preemptor with_tas = preemptor_;
    with_tas.tas = &tas;
    if (placed) return mode(with_tas);
    // Anybody in those flavors may be in its way.
    for (const auto& [key, amount] : assignment_.usage) {
      if (!listers_.flavors.named(key.flavor())->topology.empty())
        assignment_.lacking[key] = amount;
    }
    if (worst_ != FitMode::Fit) return mode(with_tas);
    assignment_.lacks_only_nodes = true;
    assignment_.why = {"TopologyPlacementFailed", placed.error().message};
    return probe_victims(with_tas, assignment_.usage, assignment_.lacking) ? Mode::Preempt
                                                                           : Mode::NoFit;
  }

  Mode mode(const Preemptor& preemptor) const {
    if (worst_ == FitMode::Fit) return Mode::Fit;
    return probe_victims(preemptor, assignment_.usage, assignment_.lacking) ? Mode::Preempt
                                                                            : Mode::NoCandidates;
  }

  const char* reason() const {
    if (worst_ == FitMode::NoMatchingFlavor) return "NoMatchingFlavor";
    if (worst_ == FitMode::NoNodeFits) return "NoNodeFits";
    return worst_ == FitMode::ExceedsMaxQuota ? "ExceedsMaxQuota" : "WaitingForQuota";
  }

  const Preemptor& preemptor_;
  const Listers& listers_;
  const Cursors& cursors_;
  Cursors next_;
  size_t slot_ = 0;
  bool checks_nodes_ = false;
  FitMode worst_ = FitMode::Fit;
  Assignment assignment_;
};

bool can_run(const Assignment& assignment) { return assignment.mode >= Mode::Preempt; }

// A reason that says "never" must hold for every choice of flavors.
int preference_of(const Assignment& assignment) {
  if (can_run(assignment)) return 3;
  if (assignment.why.reason == "AdmissionGated") return 2;
  return assignment.why.is_transient() ? 1 : 0;
}

// The largest count that can run. If none can, what keeps out even the smallest.
Assignment assign_partially(const Demand& demand, int64_t max_reduction, const Preemptor& preemptor,
                            const Listers& listers, const Cursors& cursors) {
  const auto with_fewer = [&](int64_t fewer) {
    return Search(preemptor, listers, cursors).run(demand, fewer);
  };
  // Where pod sets compete for flavors, fewer Pods do not always fit better, and the result depends
  // on which counts are tried. Halving the whole range tries the ones that Kueue does.
  int64_t low = 0;
  for (int64_t high = max_reduction + 1; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    if (can_run(with_fewer(middle))) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return with_fewer(std::min(low, max_reduction));
}

}  // namespace

SharedAssignment::SharedAssignment(Assignment assignment) : Assignment(std::move(assignment)) {
  if (mode < Mode::Preempt) shared_why = std::make_shared<const Explanation>(why);
}

Assignment assign_flavors(const Demand& demand, const Preemptor& preemptor,
                          const Listers& listers) {
  int64_t max_reduction = 0;
  for (const PodSetDemand& each : demand.pod_sets) {
    max_reduction = std::max(max_reduction, each.count - each.min_count);
  }
  Cursors cursors(demand.pod_sets.size() * preemptor.spec.groups.size());
  std::optional<Assignment> first;
  for (int i = 0; i < kMaxSearches; ++i) {
    Search search(preemptor, listers, cursors);
    Assignment assignment = search.run(demand, 0);
    if (!can_run(assignment) && max_reduction > 0) {
      assignment = assign_partially(demand, max_reduction, preemptor, listers, cursors);
    }
    // The search stopped at a flavor for its free quota, not knowing that it takes victims too.
    const bool may_do_better = assignment.mode == Mode::Preempt &&
                               !preemptor.spec.fungibility.stop_at_preemption &&
                               (assignment.lacks_only_nodes || (first && can_run(*first)));
    if (can_run(assignment) && !may_do_better) return assignment;
    if (!first || preference_of(assignment) > preference_of(*first)) first = std::move(assignment);
    cursors = search.next_cursors();
    if (std::ranges::all_of(cursors, [](size_t at) { return at == 0; })) break;
  }
  return std::move(*first);
}

}  // namespace kferry::scheduler
