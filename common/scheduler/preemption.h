// Chooses whom to preempt so that a Workload fits, and nobody more.
#pragma once

#include <optional>
#include <vector>

#include "common/config/config.h"
#include "common/scheduler/decision.h"
#include "common/scheduler/quota_tree.h"

namespace kferry::scheduler {

class TasUsage;
class TasAssigner;
struct QuotaProbe;

// A Workload that wants quota, and the rules that it is under.
struct Preemptor {
  QuotaNode& queue;
  const ClusterQueueSpec& spec;
  const Config& config;
  std::string_view uid;
  int64_t priority = 0;
  WallTime queued_since;
  // It has preempted already, and goes on waiting for whatever it counted on then.
  bool has_claim = false;
  const TasUsage* tas_usage = nullptr;
  // If set, it needs room on the nodes as well.
  const TasAssigner* tas = nullptr;
  // If set, it needs room on this worker as well.
  const WorkerShortfall* worker = nullptr;
  // Those that have started are left alone.
  bool spares_running = false;
  bool is_copy = false;
  WallTime now;
  // If set, it is lowered to the end of each minimum run time that protects a candidate.
  WallTime* protected_until = nullptr;
  // If set, all that the choice of flavors learns about quota is added.
  std::vector<QuotaProbe>* probes = nullptr;

  // Whether it has that room once the evictions have finished, and `freed` is free too.
  bool will_fit_topology(const fit::DomainUsage& freed = {}) const;
};

enum class PreemptionReason { InClusterQueue, Reclamation, FairSharing, ReclaimWhileBorrowing };

struct Victim {
  const Reservation* reservation = nullptr;
  QuotaNode* queue = nullptr;
  PreemptionReason reason = PreemptionReason::InClusterQueue;
};

struct Preemption {
  std::vector<Victim> victims;
  // If it needs no victims: those that it could have preempted, were they not being evicted
  // already.
  size_t awaited = 0;
  std::string worker;  // Where the victims make room, if that was needed.
};

// `lacking` is the part of `need` that is not free. Nothing if the policies allow no way to make
// room. The tree is left as it was.
std::optional<Preemption> find_victims(const Preemptor& preemptor, const Usage& need,
                                       const Usage& lacking);

// In worker_preemption.cpp. The same, so that it then fits on one of these workers.
std::optional<Preemption> find_victims_on(std::span<const WorkerShortfall> workers,
                                          Preemptor preemptor, const Usage& need,
                                          const Usage& lacking);

// Of two queues in one tree: whether the first has the lower share where their branches meet.
bool has_lower_share(const QuotaNode& queue, const QuotaNode& other);

std::string_view name_of(PreemptionReason reason);
std::string preemption_message(const Meta& preemptor, const QuotaNode& its_queue,
                               const Victim& victim);

}  // namespace kferry::scheduler
