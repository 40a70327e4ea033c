// Since when this manager knows of each request to move a job.
#pragma once

#include "common/core/controllers.h"

namespace kferry::manager {

// Empty unless the job is asked to move, and is of a kind that can.
std::string_view move_target_of(const jobs::Job* job);

class MoveRequests {
 public:
  MoveRequests(const kube::Cluster& hub, core::JobCaches& jobs);

  // For a job that has a target. The first call for a request gives the present time.
  SteadyTime known_since(const jobs::Job& job);

 private:
  const kube::Cluster& hub_;
  std::map<std::string, SteadyTime> known_since_;  // By the job's UID.
};

}  // namespace kferry::manager
