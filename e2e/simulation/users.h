// The people in a story: those who submit work and change their minds, and the operators.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "e2e/simulation/objects.h"
#include "e2e/simulation/work.h"
#include "e2e/simulation/world.h"

namespace kferry::simulation {

class Users {
 public:
  // Decides what is submitted and when, and puts strangers' objects in its way.
  explicit Users(World& world);

  // One deed, chosen by chance. Whatever would keep work from running is undone within `at_most`.
  void act(Duration at_most);
  // Submits an urgent Job of that cluster's own.
  void crowd_out(const FakeCluster& site);
  // Says that the worker is dead, rightly or not.
  void abandon(const FakeCluster& worker);
  // Puts the hub back to a backup that lacks one of the jobs on its workers.
  void restore_hub_without_work(Duration down_for);
  // Deletes the work that has ended, or can never run and shows why. Returns which work is still
  // awaited.
  std::string tidy_up();

  size_t submissions() const { return works_.size(); }

 private:
  void submit_own_in(Duration delay, Work work);
  void add_strangers(const Work& namesake);
  void submit_in(Duration delay, Work work);
  void submit(const Work& work);
  bool is_name_free(const Work& work);
  // Its job, or the Pods of a group. None once it is gone, even if another has its name.
  std::vector<const Json*> objects_for(const Work& work);
  std::vector<const Json*> pods_for(const Work& work);
  const Json& workload_for(const Work& work);
  // Null unless it is a group that has been submitted.
  GroupOwner* owner_for(const Work& work);

  bool is_over(const Work& work);
  bool can_never_run(const Work& work);
  bool has_no_node(const Work& work);
  bool has_no_domain(const Work& work);
  bool has_a_reason(const Work& work);
  std::string tidy_up(const Work& work);

  // `options` are DeleteOptions.
  void withdraw(const Work& work, const Json& options = {});
  void remove(const Work& work);
  void remove_one_pod(const Work& work);
  void scale_to_zero(const Work& set, Duration time);
  void deactivate(const Work& work, Duration time);
  void remove_copy();
  void confirm_sweeps();
  void annotate_worker(std::string_view annotation, Duration time);

  World& world_;
  Timeline& timeline_;
  std::deque<Work> works_;
  std::string strangers_name_;  // Of the work that cannot go to w1.
  int unsubmitted_ = 0;
  bool was_restored_ = false;
};

}  // namespace kferry::simulation
