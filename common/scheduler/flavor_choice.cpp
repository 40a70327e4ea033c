#include "common/scheduler/flavor_choice.h"

#include <algorithm>

#include "common/scheduler/flavor_match.h"
#include "common/scheduler/node_fit.h"

namespace kferry::scheduler {
namespace {

bool is_better(const FlavorFit& a, const FlavorFit& b, const Fungibility& fungibility) {
  const bool both_can_run = std::min(a.mode, b.mode) > FitMode::NoCandidates;
  const bool borrowing_decides =
      a.mode == b.mode ? !a.is_no_fit() : both_can_run && fungibility.preempt_before_borrowing;
  return borrowing_decides && a.borrow_height != b.borrow_height ? a.borrow_height < b.borrow_height
                                                                 : a.mode > b.mode;
}

bool ends_search(const FlavorFit& flavor_fit, const Fungibility& fungibility) {
  return flavor_fit.mode > FitMode::NoCandidates &&
         (flavor_fit.mode == FitMode::Fit || fungibility.stop_at_preemption) &&
         (flavor_fit.borrow_height == 0 || fungibility.stop_at_borrowing);
}

// Most shortfalls are never shown, as a later flavor fits. So they are put into words last.
struct Shortfall {
  FlavorResource key;
  Quantity earlier;
  Quantity wanted;
  QuotaAnswer answer;
};

std::string describe(const Shortfall& shortfall) {
  const auto& [key, earlier, wanted, answer] = shortfall;
  const std::string& resource = key.resource();
  if (answer.flavor_fit.mode == FitMode::ExceedsMaxQuota) {
    return fmt::format(
        "insufficient quota for {} in flavor {}, previously considered podsets requests ({}) + "
        "current podset request ({}) > maximum capacity ({})",
        resource, key.flavor(), earlier.format(resource), wanted.format(resource),
        answer.limit.format(resource));
  }
  return fmt::format("insufficient unused quota for {} in flavor {}, {} more needed", resource,
                     key.flavor(), (earlier + wanted - answer.limit).format(resource));
}

// What rules a flavor out however much of its quota is free.
struct Mismatch {
  FitMode mode = FitMode::NoMatchingFlavor;
  std::string cause;
};

std::optional<Mismatch> mismatch_with(const ResourceFlavor& flavor, const FlavorRequest& request,
                                      const Preemptor& preemptor, const Listers& listers) {
  const PodSetDemand& pod_set = request.pod_set;
  for (const auto& [resource, amount] : request.wanted) {
    const std::string_view held = value_in(pod_set.held_flavors, resource);
    if (!held.empty() && held != flavor.meta.key.name)
      return Mismatch{.cause = fmt::format("it does not run in flavor {}", flavor.meta.key.name)};
  }
  std::optional<std::string> cause = flavor_mismatch(pod_set, flavor);
  if (!cause) cause = dispatch_mismatch(pod_set, flavor.meta.key.name, request.group, listers);
  if (!cause) cause = topology_mismatch(pod_set, flavor, request.group, preemptor.spec, listers);
  if (cause) return Mismatch{FitMode::NoMatchingFlavor, std::move(*cause)};
  // Quota that could never be enough is the plainer reason.
  const auto exceeds_quota = [&](const auto& each) {
    return each.second > preemptor.queue.capacity({flavor.meta.key.name, each.first});
  };
  if (!request.pods_to_fit || std::ranges::any_of(request.wanted, exceeds_quota)) return {};
  cause =
      why_no_node(pod_set, *request.pods_to_fit, flavor, request.group, preemptor.spec, listers);
  if (cause) return Mismatch{FitMode::NoNodeFits, std::move(*cause)};
  return {};
}

bool has_room_in(const std::string& flavor, const FlavorRequest& request,
                 const Preemptor& preemptor) {
  Usage need;
  for (const auto& [resource, wanted] : request.wanted) {
    const FlavorResource key{flavor, resource};
    need[key] = amount_in(request.earlier_pod_sets, key) + wanted;
  }
  return probe_room(preemptor, need);
}

enum class Among { All, WithRoom };

FlavorChoice choose_among(Among among, const FlavorRequest& request, const Preemptor& preemptor,
                          const Listers& listers) {
  const Fungibility& fungibility = preemptor.spec.fungibility;
  const std::vector<FlavorQuotas>& flavors = request.group.flavors;
  FlavorChoice choice;
  boost::container::small_vector<Shortfall, 8> shortfalls;
  for (size_t i = request.first_flavor; i < flavors.size(); ++i) {
    const std::string& name = flavors[i].flavor;
    if (among == Among::WithRoom && !has_room_in(name, request, preemptor)) continue;
    if (auto mismatch = mismatch_with(*listers.flavors.named(name), request, preemptor, listers)) {
      choice.flavor_fit.mode = std::max(choice.flavor_fit.mode, mismatch->mode);
      choice.causes.push_back(std::move(mismatch->cause));
      continue;
    }
    FlavorFit worst;
    int max_borrow_height = 0;
    Usage lacking;
    for (const auto& [resource, wanted] : request.wanted) {
      const FlavorResource key{name, resource};
      const Quantity earlier = amount_in(request.earlier_pod_sets, key);
      const QuotaAnswer answer = probe_fit(preemptor, key, earlier + wanted, worst);
      const FlavorFit& flavor_fit = answer.flavor_fit;
      if (flavor_fit.mode != FitMode::Fit) {
        lacking[key] = earlier + wanted;
        shortfalls.push_back({key, earlier, wanted, answer});
      }
      if (is_better(worst, flavor_fit, fungibility)) worst = flavor_fit;
      max_borrow_height = std::max(max_borrow_height, flavor_fit.borrow_height);
    }
    if (!lacking.empty() && request.pod_set.flavors_without_worker.contains(name))
      worst.mode = std::min(worst.mode, FitMode::NoCandidates);
    const bool last = ends_search(worst, fungibility);
    if (last || is_better(worst, choice.flavor_fit, fungibility)) {
      choice.flavor = worst.is_no_fit() ? nullptr : &flavors[i];
      choice.flavor_fit = worst;
      choice.max_borrow_height = max_borrow_height;
      choice.lacking = std::move(lacking);
    }
    if (!last) continue;
    choice.resume_at = (i + 1) % flavors.size();
    break;
  }
  if (choice.flavor_fit.mode == FitMode::Fit) {
    choice.causes.clear();
    return choice;
  }
  choice.causes.reserve(choice.causes.size() + shortfalls.size());
  for (const Shortfall& each : shortfalls) choice.causes.push_back(describe(each));
  return choice;
}

}  // namespace

FlavorChoice choose_flavor(const FlavorRequest& request, const Preemptor& preemptor,
                           const Listers& listers) {
  const Fungibility& fungibility = preemptor.spec.fungibility;
  // Where any flavor with room beats all others, victims are worth looking for only if none has
  // any.
  if (request.group.flavors.size() > 1 && !fungibility.stop_at_preemption &&
      !fungibility.preempt_before_borrowing) {
    FlavorChoice choice = choose_among(Among::WithRoom, request, preemptor, listers);
    if (choice.flavor_fit.mode == FitMode::Fit) return choice;
  }
  return choose_among(Among::All, request, preemptor, listers);
}

}  // namespace kferry::scheduler
