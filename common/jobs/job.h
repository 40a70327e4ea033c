// A job of any kind as the controllers see it, and the adapter that knows its kind.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "common/api/plan.h"
#include "common/api/references.h"
#include "common/api/workload.h"
#include "common/config/config.h"

namespace kferry::jobs {

class Adapter;
class FormAdapter;

struct Outcome {
  bool success = false;
  std::string message;

  bool operator==(const Outcome&) const = default;
};

// Who may run a job. A Job's managedBy fixes that for life; a gated Pod can go either way.
enum class ManagedBy { ThisCluster, Worker, Either };

enum class Form {
  Single,
  // A Pod that is queued together with others, as one of the next two.
  Member,
  // Pods that name the same group. It is no object, and borrows the metadata of its newest Pod.
  Group,
  // An object that has no suspension of its own, and is held by the gates of its Pods.
  PodOwner
};

struct Job;
using JobPtr = std::shared_ptr<const Job>;

struct Job {
  Meta meta;
  const Adapter* adapter = nullptr;
  // Its spec and status as compact text, so that fields we do not know survive a copy.
  std::string text;
  std::string workload_name;
  bool prebuilt = false;  // Somebody else makes its Workload.
  std::vector<PodSet> pod_sets;
  // For each pod set, the `topologyRequest` that its annotations ask for, or why they make no
  // sense.
  std::vector<Result<Json>> topology_requests;
  std::string pod_priority_class;
  ManagedBy managed_by = ManagedBy::ThisCluster;

  bool started = false;            // Unsuspended or ungated.
  bool pod_sets_injected = false;  // A start has left changes that a stop has yet to undo.
  bool active = false;             // Something of it may be running.
  bool ran = false;          // Some Pod of it has been given a node, as far as its status tells.
  bool terminating = false;  // Pods that it has deleted are still stopping.
  bool ending = false;       // Its outcome is decided, and shown once those are gone.
  // A copy that must not take its Workload before it has its original's progress.
  bool awaits_progress = false;
  bool pods_ready = false;
  // For each pod set that will not need all its Pods again, how many it still does.
  PodCounts pods_left;
  // If its one pod set may shrink while it runs: the Pods that it has, or will make.
  std::optional<int64_t> pods_in_use;
  // It asks to be resized while it runs, and can be. Whether it is, its Workload says.
  bool elastic = false;
  bool autoscaled = false;         // It changes its size by itself.
  bool sized_by_children = false;  // Its RayClusters have that size.
  bool shows_suspended = false;    // Its status says that it is suspended.
  std::optional<Outcome> outcome;
  std::optional<WallTime> ended_at;  // If its kind records that.
  // For how long it is kept once it has finished, if no controller here sees to that.
  std::optional<Duration> ttl;

  Form form = Form::Single;
  std::vector<JobPtr> members;  // The oldest first.
  // Of a member: its pod set, the kind and name of its PodOwner if it has one, and whether we
  // stopped it.
  std::string role;
  Owner parent;
  bool was_stopped = false;
  // A PodOwner has one Workload a group. Which group this is, or belongs to, and how many.
  int64_t group_index = 0;
  int64_t group_count = 1;

  bool ignored = false;  // It has nothing to queue.
  // If set, why it needs no quota for now.
  std::string on_hold;
  // If set, why it cannot be queued at all.
  std::string unsupported;
  bool is_forbidden = false;   // For that reason it must not even be created.
  bool lacks_runtime = false;  // That reason is only that its runtime is not known.
  // Its runtime has its volume claims deleted with it, which no edit of the job can change.
  bool deletes_claims = false;
  // If set, somebody else's gate that it must pass before it is sent to another cluster.
  std::string foreign_gate;

  mutable std::string fields_record;  // Kept by record_of_fields(), once it has been asked for.

  // On a hub: what its status is known to show already. See mirror::mirror().
  mutable size_t mirrors = 0;

  static const Archiver& archiver();
  // It is whole, and only waits or has ended. Nor is it a copy, or one that chooses its clusters,
  // since those are looked for among all.
  bool is_idle() const;

  Json document() const { return Json::parse_own(text); }
  Key workload_key() const { return {meta.key.ns, workload_name}; }
  const Kind& kind() const;
  const FormAdapter& form_adapter() const;
  bool chooses_clusters() const;
  bool has_pod_owner() const { return !parent.name.empty(); }
  // Nothing of it runs here, and nothing of a start is left to undo.
  bool stopped() const { return outcome || (!started && !active && !pod_sets_injected); }
  bool owns(const Workload& workload) const;
  // Against the Workload's counts, which are higher than its own after a partial admission.
  PodCounts reclaimable_in(const Workload& workload) const;
};

// What admission adds to the Pods of one pod set.
struct Placement {
  int64_t count = 0;
  StringMap labels;
  StringMap annotations;
  StringMap node_selector;
  Json::Array tolerations;
  // They have a topology assignment, and wait at a gate to be sent each to its domain.
  bool gated = false;
  // They wait at a gate for quota, so that their job can grow.
  bool elastic = false;
};

struct StopCause {
  std::string reason;
  std::string message;
};

enum class Destination { ThisCluster, Workers };

class Adapter {
 public:
  struct Traits {
    const Kind& kind;
    std::string_view framework;
    // The label that every job of this kind which is ours has.
    std::string_view label;
    // Ours on the job, if it has one.
    std::string_view finalizer;
    // Whether a job that was stopped can be started again.
    bool restartable = false;
    Form form = Form::Single;
    // Of a custom kind.
    const KindDescription* description = nullptr;

    // Another controller makes its Workload, and starts and stops it.
    bool is_external() const {
      return description != nullptr && description->use != KindDescription::Use::Queued;
    }
    // We stop it by suspending the object itself, which also says for life who may run it.
    bool is_suspendable() const { return restartable && form == Form::Single && !is_external(); }
  };

  explicit Adapter(const Traits& own) : traits(own) {}
  virtual ~Adapter() = default;

  Job decode(const Json& object) const;

  // Whether an object is ours to queue, by itself or as a member.
  virtual bool is_queued(const Job& job) const;

  // At creation, in the webhook: keeps the job from starting before it is admitted.
  virtual void hold(Json& object, Destination destination) const = 0;
  // In the webhook: for a new job, for any edit of a live one, and for one that is queued already.
  virtual Result<void> check_new(const Job& /*job*/) const { return {}; }
  virtual Result<void> check_edit(const Job& /*before*/, const Job& /*after*/) const { return {}; }
  virtual Result<void> check_change(const Job& /*before*/, const Job& /*after*/) const {
    return {};
  }
  // The `podSets` of its Workload.
  Json pod_sets(const Job& job) const;
  // The path of the field that suspends it, if it is suspendable.
  virtual std::string_view suspend_path() const { return ""; }
  // For a job that waits for a worker: makes its status say so, if its kind has a word for that.
  virtual Plan show_waiting(const Job& /*job*/, WallTime /*now*/) const { return {}; }
  // The fields of its spec that may be edited while it runs, by name, and how one of them is set in
  // the object that runs in its place. Most names are paths, and a null takes the field away.
  virtual Json editable_fields(const Job& /*job*/) const { return Json::object(); }
  virtual void set_field(const Job& original, Json& object, std::string_view name,
                         const Json& value) const;
  // Fails if a placement contradicts the job's own template.
  virtual Result<Action> start(const Job& job, std::span<const Placement> placements) const = 0;
  // Marks as started a job that runs on a worker, if its kind shows that.
  virtual std::optional<Action> start_elsewhere(const Job& /*job*/) const { return {}; }
  // The next write that stops the job and undoes its start, until none is left.
  virtual std::optional<Action> stop(const Job& job, const Workload* workload,
                                     const StopCause& cause) const = 0;
  // The spec of its copy on a worker, held as by hold(), with the counts of those pod sets.
  virtual Json copy_spec(const Job& job, std::span<const PodSet> offered) const = 0;

  // Makes a pod template what Kueue would expect in the Workload of that copy.
  virtual void as_offered(Json& /*pod*/) const {}
  // Adds node selectors and tolerations for good, to the `spec` of an object that is otherwise the
  // job's document. There is a placement for each pod set.
  virtual void constrain(const Job& job, Json& object,
                         std::span<const Placement> placements) const = 0;
  // For a job that only a worker may run: a second one, held, that this cluster will run in its
  // place. Fails if that could not do the same work.
  virtual Result<Json> stand_in(const Job& job) const;

  // The job as it is with the spec of the runtime that it names.
  Job with_runtime(const Job& job, const Json& runtime) const;

  const Traits traits;

 protected:
  // `pod` has the metadata and the spec of its Pods, and `index_label` tells their ranks. The first
  // pod set with a priority class gives the job its own.
  static PodSet& add_pod_set(Job& job, std::string name, int64_t count, const Json& pod,
                             std::string_view index_label = "");

 private:
  // One for each pod set.
  virtual Json::Array templates(const Job& job) const = 0;
  // Fills in what depends on the kind.
  virtual void read(const Json& object, Job& job) const = 0;
};

const Adapter& batch_job_adapter();
const Adapter& pod_adapter();
const Adapter& stateful_set_adapter();
// Also of the kinds that are only dispatched. They last as long as the program. With a kind's name,
// only those of that name.
std::vector<const Adapter*> enabled_adapters(const Config& config, std::string_view kind = "");
const Adapter& adapter_for(const KindDescription& description);

// Kueue's name for the Workload of a job, so that either program finds the other's.
std::string workload_name_for(const Kind& kind, const Meta& job);

// The objects that an AppWrapper creates where it runs, of the kinds that Pods can refer to.
std::vector<Reference> components_of(const Job& job);

PodCounts counts_of(std::span<const PodSet> pod_sets);

std::string stand_in_name(const Owner& job);
// The job's stand-in, with that spec.
Json new_stand_in(const Job& job, Json spec);

// The most that a Workload may have.
constexpr size_t kMaxPodSets = 18;

}  // namespace kferry::jobs
