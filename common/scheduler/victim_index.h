// Where victims are to be found in one cohort tree, so that a search need not read all its queues.
#pragma once

#include <boost/container/small_vector.hpp>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <tuple>
#include <vector>

#include "common/scheduler/reservation.h"

namespace kferry::scheduler {

class QuotaNode;

// Queues that borrow, each by the lowest rank among its Workloads that could be of use. While
// it is refreshed, a reservation that has moved to another queue may be in it twice.
using Borrowers = std::multimap<PreemptionRank, QuotaNode*>;

class VictimIndex {
 public:
  // The end of a minimum run time. A copy may have two: its queue's and its hub's.
  struct Protection {
    WallTime until;
    const Reservation* reservation = nullptr;
    const QuotaNode* queue = nullptr;

    auto operator<=>(const Protection&) const = default;
  };
  using Protections = std::ranges::subrange<std::set<Protection>::const_iterator>;

  using Keys = boost::container::small_vector<FlavorResource, 4>;
  // By priority, by whether their worker is lost, and by what they use some of. No set is empty.
  using Evicting = std::map<std::tuple<int64_t, bool, Keys>, std::set<const Reservation*>>;

  // Returns its number.
  size_t add_queue(QuotaNode& queue);
  void on_usage_changed(const QuotaNode& queue);
  // With a negative sign, removes it.
  void apply(const QuotaNode& queue, const Reservation& reservation, int sign);

  // Those that borrow any of `lacking`, and have Workloads that use any of that or of
  // `also_useful`. The result stays as it is until the next call, whatever happens to the usage
  // meanwhile.
  const Borrowers& borrowers(const Usage& lacking, const Usage* also_useful);
  const Evicting& evicting() const { return evicting_; }
  bool has_protections() const { return !protections_.empty(); }
  // The earliest first.
  Protections protections_after(WallTime now) const;

 private:
  struct Member {
    QuotaNode* queue = nullptr;
    uint64_t version = 1;     // Of its reservations.
    size_t logged_up_to = 0;  // One past its last place in `changed_`.
  };

  // The flavors and resources of a question. Their amounts make no difference to the answer.
  struct Question {
    Keys borrowed;
    Keys useful;

    bool operator<(const Question& other) const;
  };

  // It is brought up to date when it is asked for, since most changes are what-ifs that are undone.
  struct Answer {
    struct Place {
      uint64_t version = 0;  // 0 if the queue does not borrow.
      std::optional<Borrowers::iterator> entry;
    };

    Borrowers borrowers;
    std::vector<Place> places;  // By the queue's number.
    size_t read_up_to = 0;      // In `changed_`.
  };

  void apply_evicting(const Reservation& reservation, int sign);
  void refresh(const Question& question, Answer& answer, size_t number) const;
  void forget_answers();

  std::vector<Member> members_;
  std::vector<size_t> changed_;  // The numbers of queues, in the order of their changes.
  size_t read_up_to_ = 0;        // By any answer.
  std::map<Question, Answer> answers_;
  Evicting evicting_;
  std::set<Protection> protections_;
};

}  // namespace kferry::scheduler
