// The one shell: takes a key, asks a controller for a plan, and carries the plan out. It knows
// nothing about what the plan is for.
#pragma once

#include "common/kube/controller/cluster.h"
#include "common/kube/controller/work_queue.h"

namespace kferry::kube {

class Reconciler {
 public:
  struct Controller {
    // Observes and decides in one turn of the loop, so the caches hold still meanwhile.
    std::function<Plan(const Key&)> decide;
    // Optional. Told what became of each action that was attempted.
    std::function<void(const Key&, const Action&, const Result<Json>&)> on_result;
    // Optional. Told when a key's plan has ended, well or badly.
    std::function<void(const Key&)> on_idle;
    // Without one, most of the calls that the cluster may have in flight.
    std::optional<size_t> max_plans_in_flight = 4;
  };

  // Keys are collected from the start, but nothing is decided until the cluster is live: a cache
  // that is not following the server is no ground for a write.
  Reconciler(Cluster& cluster, Controller controller);

  void add(const Key& key, bool is_under_way = false) { queue_.add(key, is_under_way); }
  void add_after(const Key& key, Duration delay) { queue_.add_after(key, delay); }
  // Whether a plan for the key is being carried out.
  bool busy(const Key& key) const { return !runs_.empty() && runs_.contains(key); }

 private:
  struct Run {
    Plan plan;
    size_t applied = 0;
    Handle step;
  };

  bool has_room() const;
  void schedule();
  void process_batch();
  void apply_next(const Key& key);
  void on_answer(const Key& key, const Result<Json>& answer);

  Cluster& cluster_;
  Controller controller_;
  WorkQueue queue_;
  KeyMap<Run> runs_;
  KeyMap<Handle> resting_;
  Handle turn_;
};

}  // namespace kferry::kube
