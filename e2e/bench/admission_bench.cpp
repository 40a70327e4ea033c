// The scheduler alone, on one core, with a large backlog. Only its own calls are timed: making the
// next version of a Workload is the API server's work. Times are the thread's processor time, so
// that other load on the machine changes little.
#include <benchmark/benchmark.h>

#include <chrono>
#include <ctime>
#include <functional>
#include <map>
#include <random>
#include <unordered_map>

#include "common/api/names.h"
#include "common/scheduler/scheduler.h"
#include "common/workload/steps.h"

namespace kferry::scheduler {
namespace {

using WorkloadPtr = std::shared_ptr<const Workload>;

constexpr int kQueues = 2000;
constexpr int kSmallCohort = 20;
// With preemption: admissions a second in one cohort of all queues, over those in small cohorts.
constexpr double kFloor = 0.3;
constexpr double kGoal = 0.7;

// Admissions a second with preemption, by the size of the cohorts.
std::map<int64_t, double> rates_with_preemption;

std::chrono::nanoseconds processor_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

Json queue_object(const std::string& name, const std::string& cohort, bool preempts) {
  Json queue = new_object(kinds::kClusterQueue, {.name = name});
  queue.edit("spec") = Json::parse_own(R"({"namespaceSelector": {},
    "preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"},
    "resourceGroups": [{"coveredResources": ["cpu", "memory"], "flavors": [
      {"name": "reserved", "resources": [{"name": "cpu", "nominalQuota": 8}, {"name": "memory", "nominalQuota": "32Gi"}]},
      {"name": "spot", "resources": [{"name": "cpu", "nominalQuota": 8}, {"name": "memory", "nominalQuota": "32Gi"}]}]}]})");
  queue.edit_at("spec.cohortName") = cohort;
  if (!preempts) queue.edit("spec").erase("preemption");
  return queue;
}

// 2,000 queues of two flavors, and Workloads of five sizes and three priorities.
class Backlog {
 public:
  Backlog(int64_t pending, int64_t queues_per_cohort, bool preempts) {
    for (const char* name : {"reserved", "spot"})
      put<ResourceFlavor>(new_object(kinds::kResourceFlavor, {.name = name}));
    for (int i = 0; i < kQueues; ++i) {
      const std::string name = fmt::format("queue-{}", i);
      put<ClusterQueue>(
          queue_object(name, fmt::format("cohort-{}", i / queues_per_cohort), preempts));
      Json local = new_object(kinds::kLocalQueue, {"team", name});
      local.edit_at("spec.clusterQueue") = name;
      put<LocalQueue>(local);
    }
    scheduler_.schedule(SIZE_MAX);
    for (int64_t i = 0; i < pending; ++i) store(make_workload(static_cast<int>(i % kQueues)));
  }

  WorkloadPtr make_workload(int queue, std::optional<int> priority = {},
                            std::optional<int> cpu = {}) {
    const int size = cpu.value_or(1 + static_cast<int>(random_() % 5));
    Json container = Json::object({{"image", "registry.example/train:1"}, {"name", "main"}});
    container.edit_at("resources.requests") =
        Json::object({{"cpu", size}, {"memory", fmt::format("{}Gi", 3 * size)}});
    Json pod_set = Json::object({{"count", 1}, {"name", "main"}});
    pod_set.edit_at("template.spec.containers").push(std::move(container));
    Json object =
        new_object(kinds::kWorkload, {"team", fmt::format("job-train-{}-5f3a1", ++made_)});
    object.edit_at("metadata.resourceVersion") = std::to_string(made_);
    object.edit_at("spec.podSets").push(std::move(pod_set));
    object.edit_at("spec.priority") = priority.value_or(static_cast<int>(random_() % 3));
    object.edit_at("spec.queueName") = fmt::format("queue-{}", queue);
    return std::make_shared<const Workload>(Workload::decode(object));
  }

  void store(const WorkloadPtr& workload) {
    stored_[workload->meta.key] = workload;
    timed([&] { scheduler_.update(workload->meta.key, workload); });
  }

  void remove(const Key& key) {
    timed([&] { scheduler_.update(key, WorkloadPtr()); });
    stored_.erase(key);
  }

  // Schedules until nothing more can be done, and confirms each admission. Returns the admitted.
  std::vector<WorkloadPtr> admit() {
    Changes changes;
    timed([&] {
      scheduler_.schedule(SIZE_MAX);
      changes = scheduler_.take_changes();
    });
    std::vector<WorkloadPtr> admitted;
    for (const Key& key : changes.workloads) {
      const Decision& decision = scheduler_.decision(key);
      if (!decision.admission) continue;
      const WorkloadPtr seen = stored_.at(key);
      workload::Draft draft(*seen, {});
      workload::apply_decision(draft, decision, scheduler_.listers());
      workload::sync_admitted(draft, scheduler_.listers());
      admitted.push_back(std::make_shared<const Workload>(seen->meta, seen->spec, draft.status));
      store(admitted.back());
    }
    return admitted;
  }

  double take_seconds() { return std::exchange(spent_, {}).count(); }

 private:
  template <typename T>
  void put(const Json& object) {
    scheduler_.update(key_of(object), std::make_shared<const T>(T::decode(object)));
  }

  void timed(const std::function<void()>& work) {
    const auto began = processor_time();
    work();
    spent_ += processor_time() - began;
  }

  Config config_;
  Scheduler scheduler_{config_};
  std::unordered_map<Key, WorkloadPtr, KeyHash> stored_;
  std::mt19937 random_{1};
  int64_t made_ = 0;
  std::chrono::duration<double> spent_{};
};

// In each iteration all that runs ends and as many new Workloads arrive, so the backlog stays.
// "admissions" counts the time to decide and to take in the confirmation, with all the tries that
// fail. "whole_lives" adds each Workload's arrival and removal.
void admissions(benchmark::State& state) {
  Backlog backlog(state.range(0), state.range(1), state.range(2) != 0);
  std::vector<WorkloadPtr> running = backlog.admit();
  const auto replace = [&](const WorkloadPtr& gone) {
    backlog.store(backlog.make_workload(std::stoi(gone->spec.queue_name.substr(6))));
  };
  backlog.take_seconds();
  double admitted = 0;
  double admitting_seconds = 0;
  double all_seconds = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (const WorkloadPtr& ended : running) {
      backlog.remove(ended->meta.key);
      replace(ended);
    }
    all_seconds += backlog.take_seconds();
    running = backlog.admit();
    admitted += static_cast<double>(running.size());
    const double seconds = backlog.take_seconds();
    admitting_seconds += seconds;
    all_seconds += seconds;
    state.SetIterationTime(seconds);
  }
  state.counters["admissions"] = {admitted, benchmark::Counter::kIsRate};
  state.counters["whole_lives"] = admitted / all_seconds;
  if (state.range(2) != 0) rates_with_preemption[state.range(1)] = admitted / admitting_seconds;
}

// Only if both have run.
void print_ratio_of_cohorts() {
  const std::map<int64_t, double>& rates = rates_with_preemption;
  if (!rates.contains(kSmallCohort) || !rates.contains(kQueues)) return;
  const double ratio = rates.at(kQueues) / rates.at(kSmallCohort);
  const auto verdict = [&](double least) { return ratio >= least ? "holds" : "is missed"; };
  fmt::print(
      "With preemption, one cohort of {} queues admits at {:.2f} of the rate of cohorts of {}: the "
      "floor of {} {}, the goal of {} {}\n",
      kQueues, ratio, kSmallCohort, kFloor, verdict(kFloor), kGoal, verdict(kGoal));
}

// One Workload arrives in a full queue and is told why it waits. Its removal is not timed.
void arrival(benchmark::State& state) {
  Backlog backlog(0, 20, true);
  for (int i = 0; i < kQueues * 4; ++i) backlog.store(backlog.make_workload(i % kQueues, 2, 4));
  backlog.admit();
  for (int i = 0; i < state.range(0); ++i) backlog.store(backlog.make_workload(i % kQueues));
  if (!backlog.admit().empty()) state.SkipWithError("the queues are not full");
  int next = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const WorkloadPtr newcomer = backlog.make_workload(next++ * 7 % kQueues);
    backlog.take_seconds();
    backlog.store(newcomer);
    backlog.admit();
    state.SetIterationTime(backlog.take_seconds());
    backlog.remove(newcomer->meta.key);
    backlog.admit();
  }
}

BENCHMARK(admissions)
    ->ArgNames({"pending", "cohort", "preemption"})
    ->Args({50'000, kSmallCohort, 0})
    ->Args({50'000, kQueues, 0})
    ->Args({50'000, kSmallCohort, 1})
    ->Args({50'000, 200, 1})
    ->Args({50'000, kQueues, 1})
    ->UseManualTime()
    ->Iterations(5)
    ->Unit(benchmark::kMillisecond);
BENCHMARK(arrival)
    ->ArgName("pending")
    ->Arg(5'000)
    ->Arg(50'000)
    ->UseManualTime()
    ->Iterations(20'000)
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace kferry::scheduler

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  kferry::scheduler::print_ratio_of_cohorts();
}
