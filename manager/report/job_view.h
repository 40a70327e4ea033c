// A job of any kind as the commands show it, from its Workload and the objects that own that.
#pragma once

#include <functional>

#include "common/api/hold.h"
#include "common/api/workload.h"
#include "manager/fleet/forecast.h"

namespace kferry::report {

// A finished Workload's phase is the reason of its Finished condition.
namespace phase {
constexpr std::string_view kPending = "Pending";
constexpr std::string_view kOffered = "Offered";
constexpr std::string_view kRejected = "Rejected";
constexpr std::string_view kStarting = "Starting";
constexpr std::string_view kRunning = "Running";
// Either of the two before, for a job whose own status is unknown to us.
constexpr std::string_view kAdmitted = "Admitted";
constexpr std::string_view kStopping = "Stopping";
constexpr std::string_view kWorkerLost = "WorkerLost";
constexpr std::string_view kInactive = "Inactive";
constexpr std::string_view kOnHold = "OnHold";
}  // namespace phase

// The kind that a group of Pods goes by, though it is no object.
constexpr std::string_view kPodGroup = "podgroup";

struct OwnerState {
  std::optional<bool> running;  // Nothing if we cannot read its kind's status.
  // Only its UID, its age, its controller and the annotations that steer its dispatch.
  Meta meta;

  static OwnerState decode(const Kind& kind, const Json& object);
};

// Null for an owner that is not known.
using FindOwner = std::function<const OwnerState*(const std::string& ns, const Owner& owner)>;

struct JobView {
  Key workload;
  std::string job;
  std::string queue;
  std::string cluster_queue;
  std::string phase;
  std::string cluster;
  int64_t attempts = 0;
  int64_t priority = 0;
  WallTime created;
  std::string submitter;
  int64_t gpus = 0;
  // For how long it has been admitted, without the admission that lasts.
  Duration ran_for{};
  std::optional<WallTime> runs_since;
  // Why it is not simply running: in full, and then as its two parts.
  std::string message;
  std::string cause;
  std::vector<Verdict> verdicts;  // The hub's is the last.
  // For an operator to run, if the job may else wait for ever.
  std::string command;
  std::optional<Hold> hold;
  // Only the manager can tell, and only of a job that waits.
  std::optional<fleet::ExpectedStart> expected_start;

  static JobView of(const Workload& workload, const FindOwner& find_owner);
  // The message, short enough for a table.
  std::string why() const;
  bool waits() const { return phase == phase::kPending || phase == phase::kOffered; }
  Duration run_time(WallTime now) const;
  Json encode(WallTime now) const;
  bool operator==(const JobView&) const = default;
};

// Such as job/train or podgroup/ring; workload/NAME if nothing owns it.
std::string job_name(const Workload& workload);
// Such as team/job/train.
std::string qualified_job_name(const Workload& workload);
std::vector<const Owner*> owners_of(const Workload& workload);
// The worker that has it, or "hub" if it was admitted here. Empty if it has no place.
std::string cluster_of(const Workload& workload);
// Whether it has the hub's quota and waits for a worker.
bool is_on_offer(const Workload& workload);
// Whether it is on a worker that has been out of reach for workerLostTimeout.
bool waits_on_lost_worker(const Workload& workload);
// Such as "worker-1: full; worker-2: rejected", or "7 clusters: full".
std::string summarize(std::span<const Verdict> verdicts);
std::string abandon_command(std::string_view worker);

}  // namespace kferry::report
