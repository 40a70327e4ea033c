#include "manager/metrics/rejections.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace kferry::metrics {
namespace {

struct Sign {
  std::string_view phrase;
  std::string_view reason;
};

// The first that occurs decides, so those that quote somebody else's words come early, and the
// empty phrase takes the rest. Stock Kueue uses the same phrases as the agent.
constexpr auto kSigns = std::to_array<Sign>({
    {"admission webhook ", "Denied"},
    {"ValidatingAdmissionPolicy ", "Denied"},
    {"violates PodSecurity ", "Denied"},
    {"PodsReadyTimeout: ", "PodsReadyTimeout"},
    {"RequeuingLimitExceeded: ", "PodsReadyTimeout"},
    {"NodeFailures: ", "NodeFailures"},
    {"FailedToStart: ", "FailedToStart"},
    {"OutOfSync: ", "FailedToStart"},
    {"it does not serve ", "KindNotServed"},
    {"it is cordoned", "Cordoned"},
    {" does not name it", "NotAllowed"},
    {"no node fits", "NoNodeFits"},
    {" > maximum capacity ", "ExceedsMaxQuota"},
    {"couldn't assign flavors ", "NoMatchingFlavor"},
    {" is inactive", "QueueInactive"},
    {"namespaces \"", "NamespaceMissing"},
    {" doesn't exist", "Misconfigured"},
    {"\" not found", "Misconfigured"},
    {" doesn't match ClusterQueue selector", "Misconfigured"},
    {"it is the same cluster as ", "Misconfigured"},
    {"exceeded quota", "ResourceQuota"},
    {"failed quota", "ResourceQuota"},
    {" is forbidden", "Forbidden"},
    {" is invalid", "Invalid"},
    {" and is not ours", "NameTaken"},
    {" by the held sweep ", "NameTaken"},
    {"", "Other"},
});

std::string_view reason_in(std::string_view words) {
  return std::ranges::find_if(kSigns, [&](const Sign& sign) { return words.contains(sign.phrase); })
      ->reason;
}

// The words may hold semicolons, and brackets that were cut off. They end where the next verdict,
// "; NAME: ANSWER", begins.
size_t end_of_verdict(std::string_view text) {
  constexpr std::array<std::string_view, 6> kAnswers{
      ": no answer yet", ": admitted", ": full", ": rejected", ": unreachable", ": not asked"};
  for (size_t at = text.find("; "); at != std::string_view::npos; at = text.find("; ", at + 1)) {
    const std::string_view rest = text.substr(std::min(text.find(':', at), text.size()));
    if (std::ranges::any_of(kAnswers, [&](auto answer) { return rest.starts_with(answer); }))
      return at;
  }
  return text.size();
}

}  // namespace

std::vector<std::string_view> rejection_reasons() {
  std::vector<std::string_view> reasons;
  for (const Sign& sign : kSigns) {
    if (!std::ranges::count(reasons, sign.reason)) reasons.push_back(sign.reason);
  }
  return reasons;
}

std::optional<std::string_view> rejection_by(std::string_view worker, std::string_view detail) {
  if (detail.starts_with(fmt::format("{} refused the job: ", worker))) return reason_in(detail);
  while (!detail.empty()) {
    const std::string_view verdict = detail.substr(0, end_of_verdict(detail));
    if (verdict.starts_with(worker) && verdict.substr(worker.size()).starts_with(": rejected"))
      return reason_in(verdict);
    detail.remove_prefix(std::min(verdict.size() + 2, detail.size()));
  }
  return {};
}

}  // namespace kferry::metrics
