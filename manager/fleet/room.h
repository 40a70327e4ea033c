// What a worker's ClusterQueue has free, going by its status. This is only a guide: the worker's
// own answer is what counts.
#pragma once

#include "common/api/charged_flavors.h"
#include "common/scheduler/listers.h"
#include "common/scheduler/usage.h"

namespace kferry::fleet {

using scheduler::Usage;

// The hub's flavors, by whether a job may run on them. Of a worker's resource group that has an
// allowed one, only those count.
struct FlavorChoice {
  std::set<std::string> allowed;
  std::set<std::string> excluded;

  static FlavorChoice of(const ChargedFlavors& charged);
};

// With its number of Pods.
Resources total_of(const Admission& admission);
// In all flavors, by its status.
Resources total_reserved_in(const ClusterQueue& queue);

// `cohort` has the queue's siblings. `assumed` is usage that the status lacks, and may be negative.
bool has_room(const ClusterQueue& queue, std::span<const ClusterQueue* const> cohort,
              const Resources& assumed, const Resources& need, const FlavorChoice& flavors);
// Whether it would have room if nothing else ran. A cohort is taken to have all that it may borrow.
bool could_hold(const ClusterQueue& queue, const Admission& admission,
                const FlavorChoice& flavors = {});
// Those of `all` that are in its cohort.
std::vector<const ClusterQueue*> siblings_of(const ClusterQueue& queue,
                                             std::vector<const ClusterQueue*> all);

// The same in the flavors of a hub's queue, so that it can be set against what the hub charges.
struct Room {
  // The queues of one worker that have the same take their quota from each other.
  std::string pool;
  Usage free;
  Usage capacity;
  bool preempts = false;

  static std::string pool_of(const ClusterQueue& queue);
  static Room of(const ClusterQueue& queue, std::span<const ClusterQueue* const> cohort,
                 const Resources& assumed, const ClusterQueue& hubs,
                 const scheduler::Listers& listers);
};

// How many times `need` goes into `room`, by its scarcest resource.
double times_it_fits(const Usage& need, const Usage& room);
// What `need` has beyond `free`.
Usage shortfall_of(const Usage& need, const Usage& free);

}  // namespace kferry::fleet
