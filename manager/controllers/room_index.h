// The workers that have room for each size of job, best first. A ranking is brought up to date
// when it is used or by catch_up_soon(), for only the workers that have changed since.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "manager/controllers/workers.h"

namespace kferry::manager {

class RoomIndex {
 public:
  // As fleet::Preference, without what depends on the job.
  struct Rank {
    size_t tier = 0;
    double fits = 0;
    size_t position = 0;  // In the config.

    auto operator<=>(const Rank&) const = default;
  };

  // The jobs that ask for the same in one LocalQueue.
  struct Size {
    std::string config;
    Workload sample;  // Only its namespace and queue.
    Admission admission;
    clusters::FlavorChoice flavors;
    scheduler::Usage need;

    uint64_t rules = 0;
    uint64_t seen_changes = 0;
    std::set<Rank> with_room;
    std::unordered_map<size_t, Rank> by_position;
    SteadyTime used_at;
  };
  using SizePtr = std::shared_ptr<Size>;

  RoomIndex(const Hub& hub, const Workers& workers) : hub_(hub), workers_(workers) {}

  // Null if one of its flavors is missing.
  SizePtr size_of(const Workload& workload, const Admission& admission,
                  const MultiKueueConfig& config);
  const std::set<Rank>& ranking(Size& size);
  // After a change to a config, a policy, or a worker's labels.
  void forget_rankings() { ++rules_; }
  // Updates the ranking for the size that was asked for last, if it has one, in a turn of its own.
  // After some seconds without jobs, the next would otherwise look at most of a large fleet in one.
  void catch_up_soon();

 private:
  void rank(Size& size, const MultiKueueConfig& config, const std::string& worker) const;
  void drop_unused();

  const Hub& hub_;
  const Workers& workers_;
  uint64_t rules_ = 1;
  std::unordered_map<std::string, SizePtr> sizes_;
  std::weak_ptr<Size> used_last_;
  kube::Handle catching_up_;
  kube::Handle dropping_;
};

}  // namespace kferry::manager
