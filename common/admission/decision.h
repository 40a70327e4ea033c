// What the scheduler has decided about Workloads, until their status shows it.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "common/admission/demand.h"

namespace kferry::admission {

// A preemption that is yet to be written.
struct Doom {
  std::string reason;
  std::string message;
  Key preemptor;
  std::string preemptor_uid;
};

struct Decision {
  std::optional<Admission> admission;
  std::optional<Explanation> wait;
  std::optional<Doom> doom;
  // While it stands in line, what it asks for.
  const Demand* demand = nullptr;
};

// What needs another look.
struct Changes {
  std::vector<Key> workloads;
  std::set<Key> cohorts;
  std::vector<Key> cluster_queues;
  std::vector<Key> local_queues;
};

}  // namespace kferry::admission
