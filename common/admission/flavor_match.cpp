#include "common/admission/flavor_match.h"

#include <algorithm>

namespace kferry::admission {
namespace {

bool any_tolerates(const std::vector<Toleration>& tolerations, const Taint& taint) {
  return std::ranges::any_of(tolerations,
                             [&](const Toleration& each) { return each.tolerates(taint); });
}

bool selects(const PodSetDemand& pod_set, const StringMap& labels) {
  for (const auto& [key, value] : pod_set.node_selector) {
    const auto label = labels.find(key);
    if (label != labels.end() && label->second != value) return false;
  }
  const auto term_holds = [&](const Selector& term) {
    return std::ranges::all_of(term.requirements, [&](const Requirement& each) {
      return !labels.contains(each.key) || each.matches(labels);
    });
  };
  return pod_set.affinity_terms.empty() || std::ranges::any_of(pod_set.affinity_terms, term_holds);
}

}  // namespace

std::optional<std::string> flavor_mismatch(const PodSetDemand& pod_set,
                                           const ResourceFlavor& flavor) {
  for (const Taint& taint : flavor.node_taints) {
    if (taint.blocks_scheduling() && !any_tolerates(pod_set.tolerations, taint) &&
        !any_tolerates(decode_tolerations(flavor.tolerations), taint)) {
      return fmt::format("untolerated taint {} in flavor {}", taint.text(), flavor.meta.key.name);
    }
  }
  if (selects(pod_set, flavor.node_labels)) return {};
  return fmt::format("flavor {} doesn't match node affinity", flavor.meta.key.name);
}

}  // namespace kferry::admission
