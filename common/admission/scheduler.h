// Decides who gets quota. It is told of every change, keeps its own books, and does no I/O.
//
// Its decisions wait here until a Workload's status shows them. An admission counts against quota
// from the moment that it is decided, so a write that is slow or fails can never oversubscribe.
#pragma once

#include <set>

#include "common/admission/usage.h"
#include "common/admission/waitlist.h"

namespace kferry::admission {

// At most one of the members is set.
struct Decision {
  std::optional<Admission> admission;
  std::optional<Explanation> wait;
};

// What needs another look.
struct Changes {
  std::set<Key> workloads;
  std::set<Key> cluster_queues;
  std::set<Key> local_queues;
};

class Scheduler {
 public:
  template <typename T>
  using Ptr = std::shared_ptr<const T>;

  // A null object was deleted.
  void update(const Key& key, Ptr<Workload> workload);
  void update(const Key& key, const Ptr<ClusterQueue>& queue);
  void update(const Key& key, const Ptr<LocalQueue>& queue);
  void update(const Key& key, Ptr<ResourceFlavor> flavor);
  void update(const Key& key, Ptr<AdmissionCheck> check);
  void update(const Key& key, const Ptr<Namespace>& space);
  void update_priority_class(const Kind& kind, const Key& key, Ptr<PriorityClass> priority);

  // Makes up to about `budget` tries. Returns whether there is more to do.
  bool schedule(size_t budget);

  const Catalog& catalog() const { return catalog_; }
  const Decision& decision(const Key& workload) const;
  const Tally& cluster_queue_tally(const std::string& name) const;
  const Tally& local_queue_tally(const Key& key) const;
  Changes take_changes() { return std::exchange(changes_, {}); }

 private:
  // Where a Workload stands in the books, so that it can be taken out of them exactly.
  struct Entry {
    enum class Standing { Absent, Pending, Reserving, Admitted };

    Ptr<Workload> workload;
    uint64_t arrival = 0;
    Decision decision;
    Standing standing = Standing::Absent;
    std::string cluster_queue;
    Usage usage;
    std::optional<Waitlist::Ticket> ticket;
    Rank rank;
  };

  struct Queue {
    Tally tally;
    Waitlist waitlist;
    std::optional<Explanation> inactive;
  };

  struct Local {
    Tally tally;
    std::set<Key> workloads;
  };

  void enter(Entry& entry);
  void enter_pending(Entry& entry);
  void withdraw(Entry& entry);
  void count(const Entry& entry, int sign);
  std::optional<Explanation> why_held(const Entry& entry) const;
  void tell(const Key& key, const Explanation& why);
  Waitlist::Tell teller();
  void reopen(const std::string& cluster_queue);
  void reconsider_local(const Key& local_queue);
  void reconsider_queue(const std::string& name);
  void refresh_activity();
  void try_next(const std::string& name);

  Catalog catalog_;
  std::map<Key, Entry> entries_;
  std::map<std::string, Queue> queues_;
  std::map<Key, Local> locals_;
  std::set<std::string> with_work_;
  Changes changes_;
};

}  // namespace kferry::admission
