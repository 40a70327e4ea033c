// Shows that a Workload can neither fit nor preempt, in a form that is cheap to check again after
// other queues have changed.
#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <span>
#include <utility>

#include "common/scheduler/usage.h"

namespace kferry::scheduler {

class QuotaNode;
struct Preemptor;

class Shortage {
 public:
  // If each of `needs` is more than the preemptor could get with all its possible victims gone, and
  // without what another of its queue has `claimed`. Nothing does not mean that it can get one.
  static std::optional<Shortage> of(std::span<const Usage> needs, const Preemptor& preemptor,
                                    const Usage& claimed);

  // Whether that is still so, if its own queue has not changed. False says nothing.
  bool persists() const;

 private:
  // Null if more than this cohort's unused quota could end it.
  const QuotaNode* cohort_ = nullptr;
  // For each need, the least that the cohort must have available of one resource.
  boost::container::small_vector<std::pair<FlavorResource, Quantity>, 2> awaited_;
};

}  // namespace kferry::scheduler
