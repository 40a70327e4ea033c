// The scheduler, with the test in the place of the API server: decisions are written into the
// Workloads and handed back, as the shell would do it.
#pragma once

#include "common/api/testing/objects.h"
#include "common/scheduler/scheduler.h"

namespace kferry::testing {

class Testbed {
 public:
  // The flavor named default exists from the start.
  explicit Testbed(Config its_config = {});

  template <typename T>
  void put(const Json& object) {
    scheduler.update(key_of(object), decoded<T>(object));
  }
  // A ClusterQueue and a LocalQueue of its name.
  void add_queue(const Json& cluster_queue);
  // `spec` is merged into the ClusterQueue's.
  void add_queue(const std::string& name, std::string_view cpu, std::string_view spec = "{}");
  void add_cohort(const std::string& name, std::string_view spec);

  // Each arrives a second after the one before. Only the first kind is followed by settle().
  void submit(const std::string& name, const std::string& queue, std::string_view cpu,
              int priority = 0);
  void add(const std::string& name, const std::string& queue, std::string_view cpu, int priority);
  void add(Json workload);
  void store(Workload workload);
  void remove(const std::string& name);

  // Schedules and writes until nothing changes. Evicted Workloads keep their quota.
  void settle();
  // Writes the decisions about one Workload. Returns whether that changed it.
  bool write(const std::string& name);
  // The second step of an eviction, for one Workload or, followed by settle(), for all.
  void release(const std::string& name);
  void release_all();

  const Workload& get(const std::string& name) const { return *workloads.at(name); }
  // By name, those that hold quota and are not evicted.
  std::vector<std::string> running() const;
  // "name:reason" for those that are evicted and still hold quota.
  std::vector<std::string> victims() const;
  scheduler::Explanation why(const std::string& name) const;
  std::string flavor_of(const std::string& name, size_t pod_set = 0) const;

  const Config config;
  scheduler::Scheduler scheduler{config};
  std::map<std::string, std::shared_ptr<const Workload>> workloads;
  WallTime now = kEpoch;

 private:
  uint64_t version_ = 0;
};

}  // namespace kferry::testing
