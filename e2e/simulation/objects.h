// The objects of a story, and the few questions that are asked of them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "e2e/simulation/network.h"

namespace kferry::simulation {

constexpr std::string_view kOurOrigin = "multikueue";
// Every worker's kubeconfig has it.
constexpr std::string_view kToken = "the-secret-token";
constexpr Duration kGracePeriod = 5s;

constexpr std::array kKindsOfWork{&kinds::kJob, &kinds::kStatefulSet, &kinds::kPod,
                                  &kinds::kWorkload};

// Labels. The first tells a group's Pod, and its copy, from every other.
constexpr std::string_view kMemberLabel = "member";
constexpr std::string_view kOrdinalLabel = "apps.kubernetes.io/pod-index";
constexpr std::string_view kStrangerLabel = "stranger";
constexpr std::string_view kIndexLabel = "batch.kubernetes.io/job-completion-index";

Key in_team(std::string_view name);
// `fields` is JSON text.
Json object_of(const Kind& kind, const Key& key, std::string_view fields = "{}");
Json kubeconfig_secret(const std::string& worker);

const std::string& uid_of(const Json& object);
const Json::Array& owners_of(const Json& object);
// The object that an owner reference names, or null.
const Json& referent_of(const Json& reference, const FakeServer& server);
// The UID of its first owner, or nothing.
const std::string& owner_of(const Json& object);
const std::string& label_of(const Json& object, std::string_view name);
bool is_about_work(const FakeServer::Change& change);
// The id of the Work that a job, a Pod or a Workload belongs to. It is the image, since a Pod's
// Workload has none of its labels.
const std::string& work_of(const Json& object);
// The same, but each Pod of a group has one of its own.
const std::string& unit_of(const Json& object);
// Of a Pod or a pod template.
int64_t cpu_of(const Json& pod);
// Whether a Pod was made for a StatefulSet, which it may have outlived.
bool is_replica(const Json& pod);
// Of a Pod of an Indexed Job.
std::optional<int64_t> index_of(const Json& pod);
bool is_deleting(const Json& object);
const Json& condition_of(const Json& object, std::string_view type);
bool has_condition(const Json& object, std::string_view type);
// Of a Job or a Pod.
bool has_succeeded(const Json& object);
bool has_ended(const Json& object);
// Whether a Workload is finished because its job has succeeded or failed.
bool has_outcome(const Json& workload);
bool holds_quota(const Json& workload);
// From the record of a hub's Workload, such as "Attempt 2 on w1: ...".
std::string recorded_worker(const Json& workload);
int64_t recorded_attempt(const Json& workload);
std::string name_of(const FakeCluster& site, const Json& object);
// One line about a job, a Pod or a Workload.
std::string summary_of(const Json& object);

}  // namespace kferry::simulation
