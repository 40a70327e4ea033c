// What could be done for one Workload as things stand: admit it, preempt for it, or say why not.
#pragma once

#include <memory>

#include "common/scheduler/demand.h"
#include "common/scheduler/preemption.h"

namespace kferry::scheduler {

struct Assignment {
  enum class Mode {
    NoFit,
    NoCandidates,  // It has its flavors, and would fit if others finished; it can preempt nobody.
    Preempt,
    Fit,
  };

  Mode mode = Mode::NoFit;
  Admission admission;
  Usage usage;
  Usage lacking;          // The part of `usage` that is not free.
  int borrow_height = 0;  // How far up the tree it borrows.
  Explanation why;        // Unless it fits.
  // It is placed by topology, and this is the version of TasUsage that it saw.
  std::optional<uint64_t> tas_version;
  bool lacks_only_nodes = false;  // The quota is free.
};

// Many tries end alike, and many Workloads are told the same. The ClusterQueue in its admission
// may be another that is laid out alike.
struct SharedAssignment : Assignment {
  explicit SharedAssignment(Assignment assignment);

  std::shared_ptr<const Explanation> shared_why;  // Unless it fits or can preempt.
};
using AssignmentPtr = std::shared_ptr<const SharedAssignment>;

Assignment assign_flavors(const Demand& demand, const Preemptor& preemptor, const Listers& listers);

}  // namespace kferry::scheduler
