// A job's first offer to a worker that has room is made before its reservation is stored. If the
// worker admits it soon, one write to the hub holds the reservation, the choice and the admission.
//
// Only the Workload's copy is made on the strength of this. The job is still created only once the
// choice is stored, and a copy whose offer is forgotten is deleted.
#pragma once

#include <memory>

#include "common/core/controllers.h"
#include "manager/dispatch/reconcile.h"

namespace kferry::manager {

class EarlyOffers {
 public:
  // For how long the write waits for the worker, and at the most for one that answers for others.
  static constexpr Duration kPatience = 500ms;
  static constexpr Duration kLongest = 1min;

  EarlyOffers(kube::Cluster& hub, core::Controllers& core);

  // The hub's Workload, with its offer if that is not stored.
  const Workload* find(const Key& key) const;
  // Whether the copy is marked by an earlier term, whose choice of it may still land.
  bool may_yet_be_chosen(const Workload& copy) const;

  // Before dispatch: puts the offer into the draft, or ends it if that has another reservation.
  void resume(workload::Draft& draft);
  // After it. Returns for how long the draft's write can wait. `seen` may be null.
  Duration update(workload::Draft& draft, const dispatch::Observation* seen);

  // Told the Workload with its offer, when that is made and when it ends or has been stored.
  std::function<void(const Workload&, bool has_ended)> on_change;

 private:
  struct Offer {
    // Null once it has ended. No other is made for the same version of the Workload.
    std::shared_ptr<const Workload> assumed;
    SteadyTime made_at;
    bool is_being_stored = false;
  };

  void end(Offer& offer) const;

  kube::Cluster& hub_;
  core::Controllers& core_;
  const WallTime term_began_ = hub_.now().wall;
  KeyMap<Offer> offers_;
};

}  // namespace kferry::manager
