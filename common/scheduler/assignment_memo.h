// Remembers what the choice of flavors made of the answers that it got about quota. Any change in a
// cohort has many of its queues tried again, and most tries end as an earlier one did. Such a try
// only asks the same questions again.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "common/scheduler/queue_state.h"
#include "common/scheduler/quota_probe.h"

namespace kferry::scheduler {

// For one demand, in the queues of one layout.
struct KnownAssignments {
  // Either a question, with the step that follows each answer seen so far, or the result.
  struct Step {
    AssignmentPtr result;
    std::vector<std::pair<QuotaAnswer, std::unique_ptr<Step>>> next;
    QuotaProbe probe;

    Step* after(const QuotaAnswer& answer) const;
  };

  Step first;
  // If there are any, it fits only if one of these does.
  std::vector<Usage> least;
};

class AssignmentMemo {
 public:
  explicit AssignmentMemo(const Listers& listers) : listers_(listers) {}

  // Whenever a queue, a flavor or an admission check has changed.
  void clear() {
    layouts_.clear();
    forget_assignments();
  }
  // Queues get the same number if they differ in nothing that the choice of flavors reads itself.
  size_t layout_of(const ClusterQueueSpec& spec);

  // What assign_flavors() gives.
  AssignmentPtr assign(PendingQueue::Handle equals, size_t layout, const Preemptor& preemptor);
  // If not, assign() would not find that it fits. This looks for no victims.
  bool may_fit(PendingQueue::Handle equals, size_t layout, const Preemptor& preemptor);
  // It can run only if it gets one of these. Empty if that is not known.
  std::span<const Usage> least_needs(PendingQueue::Handle equals, size_t layout,
                                     const ClusterQueueSpec& spec);

 private:
  using Names = std::vector<std::string>;
  using Layout = std::tuple<std::vector<std::pair<Names, Names>>, bool, bool, bool, bool>;

  // Null if the result may depend on nodes.
  KnownAssignments* known_for(PendingQueue::Handle equals, size_t layout,
                              const ClusterQueueSpec& spec);
  void remember(KnownAssignments& known, std::vector<QuotaProbe> probes, AssignmentPtr result);
  void forget_assignments() {
    known_.clear();
    steps_ = 0;
  }

  const Listers& listers_;
  std::map<Layout, size_t> layouts_;
  std::map<size_t, std::map<Demand, std::shared_ptr<KnownAssignments>>> known_;
  size_t steps_ = 0;
};

}  // namespace kferry::scheduler
