// The objects that every contender is given.
#pragma once

#include <vector>

#include "common/api/plan.h"
#include "common/config/config.h"

namespace kferry::bench {

// The namespace, and also the name of the queues, the check and its configuration.
inline const std::string kName = "bench";
inline const std::string kSystemNamespace = "kueue-system";
// In Jobs, each of which asks for one cpu.
constexpr int64_t kAmpleQuota = 1'000'000;

std::vector<Action> worker_set_up(int64_t quota);
// A MultiKueueConfig and its AdmissionCheck.
std::vector<Action> add_check(const std::vector<std::string>& workers);
std::vector<Action> hub_set_up(const std::vector<std::string>& workers, int64_t quota);
// It removes finished Jobs at once, as Kueue does. With AllAtOnce it is otherwise like no policy.
Action add_policy(Dispatcher dispatcher);
// A Secret and a MultiKueueCluster.
std::vector<Action> add_worker(const std::string& name, std::string_view kubeconfig);
Action set_workers(const std::vector<std::string>& workers);
Action set_quota(int64_t quota);

Action submit_job(const std::string& name);
Action submit_pod(const std::string& group, int64_t index, int64_t size);
// With room for that many of the benchmark's Pods.
Action add_simulated_node(int64_t room);
// What the Job controller would write last.
Action complete_job(const Key& job, WallTime now);
Action delete_job(const Key& job);

}  // namespace kferry::bench
