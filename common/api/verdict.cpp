#include "common/api/verdict.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "common/base/text.h"

namespace kferry {
namespace {

// An API server's Status is the same for all of these, and only its message tells them apart. Those
// that quote somebody else come first.
RejectionReason reason_for_refusal(std::string_view message) {
  using enum RejectionReason;
  constexpr auto kPhrases = std::to_array<std::pair<std::string_view, RejectionReason>>({
      {"admission webhook ", Denied},
      {"ValidatingAdmissionPolicy ", Denied},
      {"violates PodSecurity ", Denied},
      {"exceeded quota", ResourceQuota},
      {"failed quota", ResourceQuota},
      {"\" not found", Misconfigured},
      {" is forbidden", Forbidden},
      {" is invalid", Invalid},
  });
  for (const auto& [phrase, reason] : kPhrases) {
    if (message.contains(phrase)) return reason;
  }
  return Other;
}

}  // namespace

Rejection Rejection::of(const Error& error) {
  using enum RejectionReason;
  if (error.kind == Failure::AlreadyExists) return {NameTaken, error.message};
  if (error.kind != Failure::NotFound) return {reason_for_refusal(error.message), error.message};
  return {error.message.contains("namespaces \"") ? NamespaceMissing : Misconfigured,
          error.message};
}

std::string_view describe(Answer answer) {
  constexpr std::array kAnswers{"no answer yet", "admitted",    "full",
                                "rejected",      "unreachable", "not asked"};
  return kAnswers.at(static_cast<size_t>(answer));
}

std::vector<Verdict> grouped(std::span<const Verdict> verdicts) {
  using enum Answer;
  constexpr size_t kFew = 8;
  constexpr size_t kNamed = 2;
  constexpr std::array kOrder{Admitted, Full, Awaited, Rejected, Unreachable, NotAsked};
  if (verdicts.size() <= kFew) return {verdicts.begin(), verdicts.end()};
  std::vector<std::pair<Verdict, std::vector<std::string>>> groups;
  for (const Verdict& each : verdicts) {
    const auto same = std::ranges::find_if(groups, [&](const auto& group) {
      return group.first.answer == each.answer && group.first.message == each.message;
    });
    (same != groups.end() ? *same : groups.emplace_back(each, 0)).second.push_back(each.cluster);
  }
  std::ranges::sort(groups, {}, [&](const auto& group) {
    return std::tuple(std::ranges::find(kOrder, group.first.answer), group.second.size(),
                      std::string_view(group.first.cluster));
  });
  std::vector<Verdict> all;
  for (auto& [verdict, names] : groups) {
    const size_t more = names.size() > kNamed + 1 ? names.size() - kNamed : 0;
    names.resize(names.size() - more);
    verdict.cluster = join(names, ", ") + (more > 0 ? fmt::format(" and {} more", more) : "");
    all.push_back(std::move(verdict));
  }
  return all;
}

std::string describe(std::span<const Verdict> verdicts) {
  const std::vector<Verdict> groups = grouped(verdicts);
  constexpr size_t kBytesForAllMessages = 2400;
  std::vector<std::string> parts;
  for (const Verdict& verdict : groups) {
    parts.push_back(fmt::format("{}: {}", verdict.cluster, describe(verdict.answer)));
    if (verdict.message.empty()) continue;
    const size_t share = std::min<size_t>(kBytesForAllMessages / groups.size(), 600);
    parts.back() += fmt::format(" ({})", bounded(printable(verdict.message), share));
  }
  return join(parts, "; ");
}

}  // namespace kferry
