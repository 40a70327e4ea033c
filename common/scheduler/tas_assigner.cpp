#include "common/scheduler/tas_assigner.h"

#include <algorithm>

#include "common/scheduler/pod_set_constraints.h"

namespace kferry::scheduler {

namespace {

std::vector<std::string> nodes_of_group(const Admission& admission, const std::string& group,
                                        const Workload& workload, const Listers& listers) {
  std::vector<std::string> hostnames;
  for (const PodSetAssignment& each : admission.pod_sets) {
    if (group.empty() || !each.topology ||
        assigned_pod_set(workload, each, listers).request.group != group)
      continue;
    for (const auto& domain : each.topology->domains) hostnames.push_back(domain.values.back());
  }
  return hostnames;
}

}  // namespace

void TasUsage::apply(const Reservation& reservation, int sign) {
  if (reservation.domain_usage.empty()) return;
  reserved_.add(reservation.domain_usage, sign);
  if (reservation.evicting) evicting_.add(reservation.domain_usage, sign);
  ++version_;
}

bool TasUsage::set_claim(const QuotaNode* queue, std::optional<fit::DomainUsage> claim) {
  const auto before = claims_.extract(queue);
  const bool gives_up = before && before.mapped() != claim;
  if (claim) {
    claims_[queue] = std::move(*claim);
    ++version_;
  }
  return gives_up;
}

fit::UsageOverlay TasUsage::now(const QuotaNode* queue) const {
  fit::UsageOverlay overlay{.added = {&reserved_}};
  for (const auto& [claimant, domain_usage] : claims_) {
    if (claimant != queue) overlay.added.push_back(&domain_usage);
  }
  return overlay;
}

fit::UsageOverlay TasUsage::eventually(const QuotaNode* queue) const {
  fit::UsageOverlay overlay = now(queue);
  overlay.removed.push_back(&evicting_);
  return overlay;
}

TasAssigner::TasAssigner(const Demand& demand, const Admission& admission, const Listers& listers,
                         fit::ExistingPods existing) {
  if (listers.topologies.all().empty()) return;
  for (size_t i = 0; i < admission.pod_sets.size(); ++i) {
    const PodSetAssignment& assignment = admission.pod_sets[i];
    const PodSetDemand& pod_set = demand.pod_sets[i];
    const Topology* topology = topology_of(assignment, listers);
    if (topology == nullptr || assignment.count == 0 ||
        assignment.delayed != PodSetAssignment::Delayed::No)
      continue;
    fit::PodConstraints& constraints = constraints_.emplace_back(*pod_set.constraints);
    add_flavors(constraints, assignment, listers);
    trees_.emplace_back(listers.nodes, *topology, constraints, existing);
    requests_.push_back({&trees_.back(), &pod_set.topology, assignment.count});
    indexes_.push_back(i);
  }
}

bool TasAssigner::fits(fit::UsageOverlay overlay) const {
  return fit::place(requests_, std::move(overlay)).has_value();
}

Result<void> TasAssigner::place(Admission& admission, fit::UsageOverlay overlay) const {
  auto placed = fit::place(requests_, std::move(overlay));
  if (!placed) {
    return invalid("couldn't assign flavors to pod set {}: {}",
                   admission.pod_sets[indexes_[placed.error().pod_set]].name, placed.error().why);
  }
  for (size_t i = 0; i < requests_.size(); ++i)
    admission.pod_sets[indexes_[i]].topology = std::move((*placed)[i]);
  return {};
}

fit::DomainUsage domain_usage_of(const Admission& admission, const Workload& workload,
                                 const Listers& listers) {
  fit::DomainUsage domain_usage;
  for (const PodSetAssignment& each : admission.pod_sets) {
    if (each.topology)
      domain_usage.add(*each.topology,
                       assigned_pod_set(workload, each, listers).constraints.tas_requests());
  }
  return domain_usage;
}

std::optional<Admission> replace_unhealthy_nodes(const Workload& workload, const Listers& listers,
                                                 fit::UsageOverlay overlay) {
  const std::vector<std::string>& failed = workload.status.unhealthy_nodes;
  const auto has_failed = [&](const TopologyAssignment::Domain& domain) {
    return std::ranges::count(failed, domain.values.back()) > 0;
  };
  Admission admission = *workload.status.admission;
  // What the earlier pod sets have gained and given up.
  fit::DomainUsage gained;
  fit::DomainUsage lost;
  overlay.added.push_back(&gained);
  overlay.removed.push_back(&lost);
  for (PodSetAssignment& each : admission.pod_sets) {
    if (!each.topology || !each.topology->names_nodes() ||
        std::ranges::none_of(each.topology->domains, has_failed))
      continue;
    const Topology* topology = topology_of(each, listers);
    const auto [constraints, request] = assigned_pod_set(workload, each, listers);
    if (topology == nullptr || topology->levels.empty() ||
        topology->levels.back() != kHostnameLabel || fit::request_mismatch(*topology, request)) {
      return {};
    }
    const fit::TopologyTree tree(listers.nodes, *topology, constraints, fit::ExistingPods::NonTas);
    auto replaced = fit::replace_nodes(listers.nodes, {&tree, &request, each.count},
                                       nodes_of_group(admission, request.group, workload, listers),
                                       *each.topology, failed, overlay);
    if (!replaced) return {};
    lost.add(*each.topology, constraints.tas_requests());
    gained.add(*replaced, constraints.tas_requests());
    each.topology = std::move(replaced);
  }
  return admission;
}

}  // namespace kferry::scheduler
