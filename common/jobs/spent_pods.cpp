#include "common/jobs/spent_pods.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/api/stored_data.h"
#include "common/base/text.h"
#include "common/jobs/group.h"

namespace kferry::jobs {
namespace {

// An API server gives up a request within a minute, so only the latest matter.
constexpr size_t kMostSpentPods = 5000;

std::string digest_of_uid(std::string_view uid) { return sha1_hex(uid).substr(0, 10); }

}  // namespace

SpentPods::SpentPods(const Workload* copy) {
  if (copy != nullptr && copy->meta.annotations.contains(annotation::kSpentPods))
    digests_ = parse_versioned(copy->meta.annotation(annotation::kSpentPods))["pods"].strings();
}

bool SpentPods::has(std::string_view origin_uid) const {
  return !digests_.empty() && std::ranges::count(digests_, digest_of_uid(origin_uid)) > 0;
}

std::optional<std::string> SpentPods::with_lost_of(const Job& group) const {
  std::vector<std::string> lost;
  bool has_news = false;
  for (const JobPtr& member : group.members) {
    const std::string_view origin = member->meta.annotation(annotation::kOriginUid);
    if (is_alive(*member) || is_done(*member) || !member->ran || origin.empty() ||
        lost.size() == kMostSpentPods)
      continue;
    lost.push_back(digest_of_uid(origin));
    has_news = has_news || !has(origin);
  }
  if (!has_news) return {};
  std::vector<std::string> all = digests_;
  std::erase_if(all, [&](const std::string& each) { return std::ranges::count(lost, each) > 0; });
  all.insert(all.end(), lost.begin(), lost.end());
  Json data = new_versioned();
  data.edit("pods") = Json::of(std::span(all).last(std::min(all.size(), kMostSpentPods)));
  return data.dump();
}

}  // namespace kferry::jobs
