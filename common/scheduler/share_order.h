// The order in which queues give victims under fair sharing: the next is the one that is reached by
// following the highest share down from the root.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "common/scheduler/preemption_candidates.h"

namespace kferry::scheduler {

class ShareOrder {
 public:
  struct Queue {
    QuotaNode* node = nullptr;
    Share share;
    // A queue's Workloads are read only once it has the highest share in its cohort.
    bool is_read = false;
    std::vector<Victim> victims;  // The last goes first.
  };

  ShareOrder(const Candidates& candidates, QuotaNode& own) : candidates_(candidates), own_(own) {}

  // Every queue that may have candidates.
  void add_all();
  // Its queue, with no other victim.
  void add(const Victim& victim);

  // A queue with victims, or null. Its usage may change only until it is pushed again.
  Queue* pop();
  void push(Queue& queue);

 private:
  // A queue's share depends on itself alone, so the queues stay in order while others give.
  struct Members {
    std::vector<Queue*> heap;
    std::vector<const QuotaNode*> cohorts;
  };

  Members& members_of(const QuotaNode* cohort);
  bool gives_later(const Queue& a, const Queue& b) const;
  bool has_later_victim(const Queue& a, const Queue& b) const;
  void push_heap(Members& members, Queue& queue) const;
  Queue& pop_heap(Members& members) const;
  Queue* first_queue_in(Members& members) const;
  Queue* first_under(const QuotaNode* cohort);

  const Candidates& candidates_;
  QuotaNode& own_;
  std::deque<Queue> queues_;
  // The root is the one member of the null cohort.
  std::map<const QuotaNode*, Members> by_cohort_;
};

}  // namespace kferry::scheduler
