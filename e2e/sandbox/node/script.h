// Works out what a container would do from its command, without running anything.
#pragma once

#include <optional>
#include <string_view>

#include "common/base/json.h"
#include "common/base/time.h"

namespace kferry::node {

// Lets a test end a Pod by annotating it. A real kubelet honours it through a downward API volume.
constexpr std::string_view kAwaitFinish =
    "until grep -q finish /etc/podinfo/annotations; do sleep 1; done";

// What `echo` prints, or `seq` if it has no text.
struct Output {
  Duration after{};  // The script's start, or its wait for the annotation.
  bool is_after_finish = false;
  std::optional<std::string> text;
  int64_t lines = 1;

  bool operator==(const Output&) const = default;
};

struct Script {
  Duration sleep{};
  // Set if the script then waits for the annotation: how long it sleeps after that.
  std::optional<Duration> sleep_after_finish;
  // Empty if it runs until it is killed.
  std::optional<int> exit_code;
  std::vector<Output> outputs;

  bool operator==(const Script&) const = default;
};

// `words` is a list: a program and its arguments.
Script parse_script(const Json& words);

}  // namespace kferry::node
