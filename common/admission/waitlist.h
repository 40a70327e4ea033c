// The Workloads that wait in one ClusterQueue, in order of priority and age.
//
// Those with equal demands form one line. If the first of a line does not fit, none of it does, so
// the line is set aside whole, and freed quota costs one try for each line however long they are.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "common/admission/catalog.h"
#include "common/admission/demand.h"

namespace kferry::admission {

// A Workload's place in line. The smaller goes first.
struct Rank {
  int64_t priority = 0;
  WallTime since;
  // Timestamps are whole seconds; within one, the order in which the server stored them counts.
  uint64_t arrival = 0;
  Key key;

  bool operator<(const Rank& other) const;
};

class Waitlist {
 public:
  // When only the amounts in a line's message change, just this many of its Workloads are told.
  // Telling all would cost a write for each of them every time that any job ended.
  static constexpr size_t kToldOfAmounts = 8;

  using Tell = std::function<void(const Key&, const Explanation&)>;

  struct Line {
    std::set<Rank> members;
    std::set<Key> untold;
    std::optional<Explanation> told;
    bool set_aside = false;
  };
  using Ticket = std::map<Demand, Line>::iterator;

  Ticket join(Demand demand, const Rank& rank, const Tell& tell);
  void leave(Ticket ticket, const Rank& rank);

  // The line to try next. If `strict`, nobody may pass one that is set aside.
  std::optional<Ticket> next(bool strict) const;
  void set_aside(Ticket ticket, const Explanation& why, const Tell& tell);
  // Quota was freed, so every line deserves another try.
  void reopen();

  bool empty() const { return lines_.empty(); }

 private:
  std::map<Rank, Ticket>& index_of(const Line& line) { return line.set_aside ? aside_ : open_; }

  std::map<Demand, Line> lines_;
  // Lines by the rank of their first Workload.
  std::map<Rank, Ticket> open_;
  std::map<Rank, Ticket> aside_;
};

}  // namespace kferry::admission
