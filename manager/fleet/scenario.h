// One possible future of a snapshot. The hub's scheduler is the real one. The workers are pools of
// quota, filled by dispatch's own rules for tiers, packing, holds and backfill.
#pragma once

#include <random>

#include "common/scheduler/backfill.h"
#include "common/scheduler/scheduler.h"
#include "manager/fleet/fleet_model.h"

namespace kferry::fleet {

class Scenario {
 public:
  struct Assumptions {
    uint64_t seed = 0;
    // From -1 to 1: how much shorter or longer than usual all jobs run.
    double bias = 0;
    // The jobs of the last period come again in each one.
    bool has_arrivals = false;
  };
  struct Job {
    enum class State { Pending, Offered, Running, Ended };

    std::shared_ptr<const Workload> workload;
    const FleetModel::Route* route = nullptr;
    const Meta* meta = nullptr;  // Its job's, if that chooses its clusters.
    std::vector<Verdict> rejections;
    bool is_awaited = false;
    State state = State::Pending;
    Usage usage;
    std::vector<const FleetModel::Option*> options;
    const FleetModel::Option* place = nullptr;
    const FleetModel::Option* holds = nullptr;
    WallTime waiting_since;
    WallTime started;
    std::optional<WallTime> ends;
    std::optional<WallTime> declared_end;
    // Of its first start in the future.
    std::optional<WallTime> first_start;
    const FleetModel::Option* first_place = nullptr;
    std::optional<Admission> first_admission;
    std::vector<std::shared_ptr<const Workload>> victims;
    std::string why_never;
  };

  // It awaits `trial`, which is submitted now, or without one all that wait.
  Scenario(const FleetModel& model, Assumptions assumptions, const Job* trial);

  // Until they have all started, or nothing more can be told.
  void run();

  const std::deque<Job>& jobs() const { return jobs_; }
  bool was_cut_short() const { return was_cut_short_; }

 private:
  struct Pool {
    Usage free;
    std::set<size_t> running;
    std::optional<size_t> holder;
    std::optional<scheduler::BackfillWindow> window;
    bool has_changed = true;
  };
  using Rank = std::tuple<int64_t, WallTime, size_t>;

  // In scenario.cpp: time, and the hub.
  void add(Job job);
  void add_arrivals();
  void store(size_t number, const std::function<void(WorkloadStatus&)>& change);
  void schedule();
  void on_reserved(size_t number);
  void start(size_t number, const FleetModel::Option* place);
  void draw_end(size_t number);
  void stop(size_t number);
  void preempt(size_t victim, size_t preemptor);
  void give_up(Job& job, std::string why);
  std::optional<WallTime> next_event() const;

  // In scenario_workers.cpp.
  Rank rank_of(size_t number) const;
  void offer(size_t number);
  void place_offered();
  bool try_to_place(size_t number, bool is_new);
  bool has_room(const Job& job, size_t pool);
  bool preempt_on_worker(size_t number, const FleetModel::Option& option);
  scheduler::BackfillWindow window_for(const Job& job, const Pool& pool) const;
  void set_hold(size_t number, const FleetModel::Option* option);
  void review_holds();
  void review_quota_holds();
  std::optional<std::vector<scheduler::WorkerShortfall>> shortfalls(const Workload& workload,
                                                                    const Admission& admission);

  const FleetModel& model_;
  const Assumptions assumptions_;
  std::mt19937_64 random_{assumptions_.seed};
  WallTime now_ = model_.snapshot.now;
  scheduler::Scheduler scheduler_{model_.snapshot.config};
  std::deque<Job> jobs_;
  KeyMap<size_t> numbers_;
  std::vector<Pool> pools_;
  std::set<Rank> offered_;
  std::set<size_t> newly_offered_;
  std::set<size_t> quota_holders_;
  std::set<std::pair<WallTime, size_t>> ends_;
  std::set<std::pair<WallTime, size_t>> wakes_;
  size_t steps_ = 0;
  size_t arrived_ = 0;
  size_t awaited_ = 0;
  WallTime next_review_;
  bool was_cut_short_ = false;
};

}  // namespace kferry::fleet
