// One container's life as a function of time: runs, restarts and being killed.
#pragma once

#include <optional>

#include "common/base/json.h"
#include "common/base/time.h"
#include "e2e/sandbox/node/script.h"

namespace kferry::node {

constexpr WallTime kNever = WallTime::max();
constexpr int kKilled = 137;

enum class Restart { Never, OnFailure, Always };

// What happens to a container from outside.
struct Circumstances {
  Restart restart = Restart::Never;
  WallTime starts = kNever;
  WallTime told_to_finish = kNever;
  WallTime told_to_stop = kNever;
  // How long a preStop hook may delay the stop.
  Duration grace{};
};

struct Run {
  WallTime began;
  WallTime ends = kNever;
  int exit_code = 0;
};

struct ContainerState {
  // An entry of a Pod's containerStatuses.
  Json status;
  bool running = false;
  bool ready = false;
  // When it ended for good, if it has, and how.
  WallTime ended = kNever;
  int exit_code = 0;
  WallTime next_change = kNever;
  std::vector<Run> runs;  // Those that have begun.
};

ContainerState container_at(const Json& container, const Circumstances& given, WallTime now);

struct Printed {
  WallTime at;
  Output output;
};

// What one run prints, from its start to its end.
std::vector<Printed> printed_by(const Json& container, const Run& run, WallTime told_to_finish);

}  // namespace kferry::node
