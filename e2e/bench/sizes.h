// How much work each scenario does.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "common/base/result.h"

namespace kferry::bench {

struct Sizes {
  // From words such as "burst=200".
  static Result<Sizes> parse(std::span<const std::string> words);
  // A line for each size, with its default.
  static std::string help();

  int64_t samples = 20;
  int64_t burst = 500;
  int64_t side_burst = 100;
  int64_t rounds = 1;
  int64_t pending = 5000;
  int64_t backlog = 20'000;
  int64_t through = 200;
  int64_t group = 500;
  int64_t workers = 50;
  int64_t streams = 200;
  int64_t idle_seconds = 30;
  int64_t churn_seconds = 600;
  int64_t simulated_workers = 100;
  int64_t simulated_jobs = 1'000'000;
  int64_t simulated_active = 2'000;
  int64_t fleet = 1000;
  int64_t days = 3650;
  int64_t seed = 1;
  int64_t limits = 100;
  int64_t urgent = 0;
  int64_t crash_hours = 0;
};

}  // namespace kferry::bench
