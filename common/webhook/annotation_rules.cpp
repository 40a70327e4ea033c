// The webhook's rules for annotations that users put on jobs.
#include "common/webhook/rules.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "common/api/federation.h"
#include "common/api/names.h"
#include "common/base/text.h"

namespace kferry::webhook {
namespace {

constexpr size_t kLongestGateName = 63;

std::string_view without_spaces_around(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::vector<std::string_view> gate_names_in(const Json& object) {
  const std::string_view list =
      without_spaces_around(object.at("metadata.annotations")[annotation::kAdmissionGatedBy].str());
  std::vector<std::string_view> names;
  for (const auto& part : std::views::split(list, ','))
    names.push_back(without_spaces_around(std::string_view(part)));
  return names;
}

// As a Job's managedBy must be.
bool is_domain_and_path(std::string_view name) {
  const size_t slash = name.find('/');
  if (slash == std::string_view::npos || slash + 1 == name.size()) return false;
  constexpr std::string_view kInPaths = "abcdefghijklmnopqrstuvwxyz0123456789/-._~%!$&'()*+;=:";
  return is_dns_name(name.substr(0, slash)) &&
         lowercase(name.substr(slash)).find_first_not_of(kInPaths) == std::string::npos;
}

std::string quoted_briefly(std::string_view text) {
  constexpr size_t kShownBytes = 100;
  return Json(bounded(text, kShownBytes)).dump();
}

Result<void> check_cluster_selector(const Json& object, const Json& before) {
  const Json& value = object.at("metadata.annotations")[annotation::kClusterSelector];
  if (value == before.at("metadata.annotations")[annotation::kClusterSelector]) return {};
  TRY(within(fmt::format("annotation {}", annotation::kClusterSelector),
             Selector::parse(value.str())));
  return {};
}

Result<void> check_on_worker_lost(const Json& object, const Json& before) {
  const Json& value = object.at("metadata.annotations")[annotation::kOnWorkerLost];
  // A bad value that is stored already must not block other changes.
  if (value.is_null() || value == before.at("metadata.annotations")[annotation::kOnWorkerLost] ||
      parse_on_worker_lost(value.str()))
    return {};
  return invalid("annotation {} is {}; expected Wait, Redispatch or Fence",
                 annotation::kOnWorkerLost, quoted_briefly(value.str()));
}

}  // namespace

Result<void> check_admission_gates(const Json& object, const Json& before) {
  const std::vector<std::string_view> gates = gate_names_in(object);
  std::vector<std::string_view> earlier = gate_names_in(before);
  if (gates == earlier) return {};
  std::ranges::sort(earlier);
  std::set<std::string_view> seen;
  for (const std::string_view gate : gates) {
    const auto refuse = [&](std::string_view why) {
      return invalid("annotation {}: the gate {} {}", annotation::kAdmissionGatedBy,
                     quoted_briefly(gate), why);
    };
    if (!is_domain_and_path(gate))
      return refuse("must be a domain and a path, such as example.com/budget");
    if (gate.size() > kLongestGateName)
      return refuse(fmt::format("is longer than {} characters", kLongestGateName));
    if (!seen.insert(gate).second) return refuse("is listed twice");
    if (!before.is_null() && !std::ranges::binary_search(earlier, gate))
      return refuse("cannot be added; after creation, gates can only be removed");
  }
  return {};
}

Result<void> check_move_request(const jobs::Job& before, const jobs::Job& after,
                                std::optional<jobs::Destination> destination) {
  const std::string_view to = after.meta.annotation(annotation::kMoveTo);
  if (to.empty() || to == before.meta.annotation(annotation::kMoveTo)) return {};
  if (!is_dns_name(to))
    return invalid("annotation {} is {}, which no worker can be named", annotation::kMoveTo,
                   quoted_briefly(to));
  if (!after.adapter->traits.restartable)
    return invalid("a {} cannot move, since it cannot start twice", after.kind().name);
  if (after.managed_by == jobs::ManagedBy::ThisCluster)
    return invalid("it cannot move, since it was not created for a federated queue");
  if (after.managed_by == jobs::ManagedBy::Either && destination != jobs::Destination::Workers)
    return invalid("it cannot move, since its queue is not federated");
  if (!may_run_on(after.meta, to))
    return invalid("it cannot move to {}, which its annotation {} does not name", to,
                   annotation::kClusters);
  return {};
}

Result<void> check_ineffective(const jobs::Job& job) {
  if (!job.meta.annotation(annotation::kMoveTo).empty()) {
    return invalid("annotation {} is for a job that exists. A new one names its workers in {}",
                   annotation::kMoveTo, annotation::kClusters);
  }
  // A hub has judged the original, and may have lowered the parallelism since.
  if (job.prebuilt) return {};
  if (&job.kind() == &kinds::kJob && job.meta.annotations.contains(annotation::kMinParallelism) &&
      !job.pod_sets.empty() && job.pod_sets.front().count > 0 && !job.pod_sets.front().min_count) {
    return invalid("annotation {} is {}; expected a number from 1 to the Job's {} Pods",
                   annotation::kMinParallelism,
                   quoted_briefly(job.meta.annotation(annotation::kMinParallelism)),
                   job.pod_sets.front().count);
  }
  if (!job.text.contains(annotation::kPodSetGroup) || !job.unsupported.empty()) return {};
  const Json pod_sets = job.adapter->pod_sets(job);
  for (const Json& each : pod_sets.items()) {
    if (each.at("topologyRequest.podSetGroupName").empty() &&
        !each.at("template.metadata.annotations")[annotation::kPodSetGroup].empty()) {
      return invalid("annotation {} needs {} or {} beside it", annotation::kPodSetGroup,
                     annotation::kRequiredTopology, annotation::kPreferredTopology);
    }
  }
  return {};
}

void record_submitter(Json& object, const Review& review) {
  const Json& before = review.old_object["metadata"];
  const bool joins =
      review.old_object.is_null() || (before["labels"][label::kQueueName].empty() &&
                                      !object.at("metadata.labels")[label::kQueueName].empty());
  const Json submitter = joins ? Json(review.user) : before["annotations"][annotation::kSubmitter];
  if (!submitter.empty()) {
    object.edit_at("metadata.annotations").edit(annotation::kSubmitter) = submitter;
  } else if (object.at("metadata.annotations").is_object()) {
    object.edit_at("metadata.annotations").erase(annotation::kSubmitter);
  }
}

Result<void> check_annotations(const Json& object, const Json& before) {
  TRY(check_cluster_selector(object, before));
  // What it had before it joined a queue has never been checked.
  const Json none;
  const Json& checked = before.at("metadata.labels")[label::kQueueName].empty() ? none : before;
  TRY(check_on_worker_lost(object, checked));
  TRY(check_admission_gates(object, checked));
  return check_admission_gates(object, before);
}

}  // namespace kferry::webhook
