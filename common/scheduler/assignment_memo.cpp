#include "common/scheduler/assignment_memo.h"

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace kferry::scheduler {
namespace {

// With more steps, a few MiB, all is forgotten.
constexpr size_t kMaxSteps = 8192;
// Amounts that are free, such as of memory, may never be the same twice.
constexpr size_t kMaxAnswersPerStep = 64;
// Steps are destroyed by recursion.
constexpr size_t kMaxProbes = 256;

// What the fewest Pods of the first pod set need of one resource group, in each of its flavors.
std::vector<Usage> least_usages(const Demand& demand, const ClusterQueueSpec& spec) {
  if (demand.pod_sets.empty()) return {};
  const PodSetDemand& pod_set = demand.pod_sets.front();
  const auto group = std::ranges::find_if(
      spec.groups, [&](const ResourceGroup& each) { return pod_set.draws_on(each); });
  if (group == spec.groups.end()) return {};
  std::vector<Usage> least;
  for (const FlavorQuotas& flavor : group->flavors) {
    Usage& usage = least.emplace_back();
    for (const std::string& resource : group->covered) {
      if (resource == "pods") continue;
      usage[{flavor.flavor, resource}] =
          amount_of(pod_set.per_pod, resource).times(pod_set.min_count);
    }
  }
  return least;
}

}  // namespace

KnownAssignments::Step* KnownAssignments::Step::after(const QuotaAnswer& answer) const {
  for (const auto& [seen, step] : next) {
    if (seen == answer) return step.get();
  }
  return nullptr;
}

size_t AssignmentMemo::layout_of(const ClusterQueueSpec& spec) {
  std::vector<std::pair<Names, Names>> groups;
  for (const ResourceGroup& group : spec.groups) {
    Names& flavors = groups.emplace_back(group.covered, Names{}).second;
    for (const FlavorQuotas& each : group.flavors) flavors.push_back(each.flavor);
  }
  const auto& [stop_at_borrowing, stop_at_preemption, preempt_before_borrowing] = spec.fungibility;
  Layout layout(std::move(groups), stop_at_borrowing, stop_at_preemption, preempt_before_borrowing,
                listers_.multikueue_check(spec) != nullptr);
  return layouts_.try_emplace(std::move(layout), layouts_.size()).first->second;
}

KnownAssignments* AssignmentMemo::known_for(PendingQueue::Handle equals, size_t layout,
                                            const ClusterQueueSpec& spec) {
  if (steps_ > kMaxSteps) forget_assignments();
  const Demand& demand = equals->first;
  if (!listers_.topologies.all().empty() ||
      (demand.needs_node_fit && listers_.multikueue_check(spec) == nullptr))
    return nullptr;
  if (const auto known = equals->second.known.lock()) return known.get();
  std::shared_ptr<KnownAssignments>& known = known_[layout][demand];
  if (!known) {
    // Not make_shared, whose memory would stay for as long as a class points to it.
    known = std::make_unique<KnownAssignments>();
    known->least = least_usages(demand, spec);
    ++steps_;
  }
  equals->second.known = known;
  return known.get();
}

AssignmentPtr AssignmentMemo::assign(PendingQueue::Handle equals, size_t layout,
                                     const Preemptor& preemptor) {
  KnownAssignments* known = known_for(equals, layout, preemptor.spec);
  const KnownAssignments::Step* step = known != nullptr ? &known->first : nullptr;
  while (step != nullptr && !step->next.empty()) step = step->after(step->probe.ask(preemptor));
  if (step != nullptr && step->result) return step->result;

  std::vector<QuotaProbe> probes;
  Preemptor recording = preemptor;
  if (known != nullptr) recording.probes = &probes;
  auto result =
      std::make_shared<const SharedAssignment>(assign_flavors(equals->first, recording, listers_));
  if (known != nullptr && probes.size() <= kMaxProbes) remember(*known, std::move(probes), result);
  return result;
}

void AssignmentMemo::remember(KnownAssignments& known, std::vector<QuotaProbe> probes,
                              AssignmentPtr result) {
  KnownAssignments::Step* step = &known.first;
  for (QuotaProbe& probe : probes) {
    const QuotaAnswer answer = probe.answer;
    if (step->next.empty()) step->probe = std::move(probe);
    if (step->after(answer) == nullptr) {
      if (step->next.size() == kMaxAnswersPerStep) return;
      step->next.emplace_back(answer, std::make_unique<KnownAssignments::Step>());
      ++steps_;
    }
    step = step->after(answer);
  }
  step->result = std::move(result);
}

std::span<const Usage> AssignmentMemo::least_needs(PendingQueue::Handle equals, size_t layout,
                                                   const ClusterQueueSpec& spec) {
  const KnownAssignments* known = known_for(equals, layout, spec);
  return known != nullptr ? known->least : std::span<const Usage>();
}

bool AssignmentMemo::may_fit(PendingQueue::Handle equals, size_t layout,
                             const Preemptor& preemptor) {
  const std::span<const Usage> least = least_needs(equals, layout, preemptor.spec);
  return least.empty() || std::ranges::any_of(least, [&](const Usage& each) {
           return preemptor.queue.has_room_for(each);
         });
}

}  // namespace kferry::scheduler
