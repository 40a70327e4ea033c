// Which of its config's workers a pass over a Workload looks at.
//
// In a small fleet, all. In a larger one, those that have anything of the job, and under BestFit
// the best with room. Only if that will not do does it look at all that the config lists, or at a
// sample of those that a selector adds.
#pragma once

#include "common/workload/draft.h"
#include "manager/controllers/room_index.h"

namespace kferry::manager {

class Shortlist {
 public:
  static constexpr size_t kSampleSize = 12;
  // Of a job that sees only a sample. Kueue's CRDs take no more.
  static constexpr size_t kMostNominees = 20;

  struct Names {
    std::vector<const std::string*> in_order;
    bool is_sample = false;
  };

  Shortlist(const Hub& hub, const Workers& workers, RoomIndex& room)
      : hub_(hub), workers_(workers), room_(room) {}

  // The policy must have a config, and the job may be null.
  Names of(const workload::Draft& draft, const jobs::Job* job, const EffectivePolicy& policy,
           bool is_to_be_offered) const;

  // Whether the worker is held or claimed for another job.
  std::function<bool(const std::string& worker, const Workload&)> is_reserved_against;

 private:
  struct Subject;

  void add_involved(Subject& subject) const;
  bool is_admitted_by_nominee(const Subject& subject) const;
  bool could_take(const Subject& subject, const std::string& worker) const;
  // Returns whether it is in the first tier, where none that is left out could be preferred.
  bool add_best_with_room(Subject& subject) const;
  void add_sample(Subject& subject) const;

  const Hub& hub_;
  const Workers& workers_;
  RoomIndex& room_;
};

}  // namespace kferry::manager
