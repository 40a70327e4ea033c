// A record of a GPU fleet's jobs, and the fleets that it is replayed on.
#pragma once

#include <vector>

#include "common/base/result.h"
#include "common/base/time.h"

namespace kferry::bench {

struct Trace {
  struct Job {
    size_t tenant = 0;
    Duration submitted{};  // After the first.
    Duration runs_for{};
    int64_t gpus = 0;
  };

  // Each CSV file below the folder is a tenant.
  static Result<Trace> read(const std::string& folder);
  // It needs the columns submission_time and duration, both in seconds, and num_gpu.
  Result<void> add_tenant(std::string name, std::string_view csv);
  // Sorts the jobs, and counts time from the first.
  void put_in_order();

  std::vector<std::string> tenants;
  std::vector<Job> jobs;
};

struct Fleet {
  // Such as "12x128" or "512,2x256,64".
  static Result<Fleet> parse(std::string_view text);

  std::string name;
  std::vector<int64_t> gpus;  // Of each worker.
};

// The rows of a replay. Its section is kReplay and its fleet's name.
namespace row {
constexpr std::string_view kReplay = "Trace on ";
constexpr std::string_view kLargeMean = "Mean wait, 32 GPUs or more (h)";
constexpr std::string_view kLargeP95 = "p95 wait, 32 GPUs or more (h)";
constexpr std::string_view kOthersMean = "Mean wait, the others (h)";
constexpr std::string_view kMeanBySize = "Mean wait, up to ";
constexpr std::string_view kDailyUse = "GPUs in use, by day (%)";
constexpr std::string_view kWorkLost = "Work lost (GPU-hours)";
constexpr std::string_view kForecastMisses = "Waiting jobs that start outside their forecast (%)";
}  // namespace row

}  // namespace kferry::bench
