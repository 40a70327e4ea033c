// How far the status of a worker's ClusterQueue is off. It is written at most once a second, and
// does not say which of the hub's copies it counts. The hub knows what those hold now, so it has
// only to guess what the worker's own jobs hold: as much as before, unless the status rules it out.
#pragma once

#include "common/api/quantity.h"
#include "common/base/time.h"

namespace kferry::fleet {

class UnshownUsage {
 public:
  // A status that has not changed by then had shown it already.
  static constexpr Duration kStatusLag = 3s;

  void set_status(Resources shown, SteadyTime now);
  // A copy has reserved quota, or released it if the amounts are negative.
  void move(const Resources& amounts, SteadyTime now);
  // After a list, whose order says nothing about when things happened.
  void forget_past();

  // What to add to the status. It may be negative.
  Resources at(SteadyTime now) const;

 private:
  // The status of a reservation may arrive before the copy that has it.
  static constexpr Duration kCopyLag = 500ms;

  struct Range {
    Quantity least;
    Quantity most;
  };
  struct Account {
    Quantity ours;
    Quantity theirs;
    // What `ours` has been in this period of kStatusLag, and in the one before.
    Range recent;
    Range earlier;
  };

  bool is_at_rest(SteadyTime now) const { return !moved_at_ || now - *moved_at_ >= kStatusLag; }
  Quantity theirs_in(const Account& account, const Quantity& shown, SteadyTime now) const;
  void learn_from_status(SteadyTime now);

  std::map<std::string, Account, std::less<>> accounts_;  // By resource.
  Resources shown_;
  std::optional<SteadyTime> shown_at_;
  std::optional<SteadyTime> moved_at_;
  SteadyTime period_began_;
};

}  // namespace kferry::fleet
