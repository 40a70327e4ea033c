#include "e2e/sandbox/node/container.h"

#include <algorithm>

namespace kferry::node {
namespace {

WallTime later(WallTime time, Duration delay) { return time == kNever ? kNever : time + delay; }

Script script_of(const Json& container) {
  Json words = container["command"];
  for (const Json& argument : container["args"].items()) words.push(argument);
  return parse_script(words);
}

Duration time_to_stop(const Json& container, Duration grace) {
  const Json& hook = container.at("lifecycle.preStop");
  const Duration native = std::chrono::seconds(hook.at("sleep.seconds").integer());
  return std::min(grace, native + parse_script(hook.at("exec.command")).sleep);
}

Run run_from(WallTime began, const Script& script, WallTime told_to_finish, WallTime killed) {
  WallTime ends = script.exit_code ? began + script.sleep : kNever;
  if (script.sleep_after_finish) {
    ends = later(std::max(ends, told_to_finish), *script.sleep_after_finish);
  }
  if (killed <= ends) return {began, killed, kKilled};
  return {began, ends, *script.exit_code};
}

Json terminated(const Run& run) {
  return Json::object(
      {{"terminated", Json::object({{"exitCode", run.exit_code},
                                    {"finishedAt", format_time(run.ends)},
                                    {"reason", run.exit_code == 0 ? "Completed" : "Error"},
                                    {"startedAt", format_time(run.began)}})}});
}

Json waiting(std::string_view reason) {
  return Json::object({{"waiting", Json::object({{"reason", reason}})}});
}

// Goes through the container's runs until it comes to the one that `now` falls in.
void replay(const Json& container, const Circumstances& given, WallTime now,
            ContainerState& state) {
  const Script script = script_of(container);
  const WallTime killed = later(given.told_to_stop, time_to_stop(container, given.grace));
  WallTime began = given.starts;
  for (int64_t restarts = 0;; ++restarts) {
    const Run run = run_from(began, script, given.told_to_finish, killed);
    state.runs.push_back(run);
    state.status.edit("restartCount") = restarts;
    if (now < run.ends) {
      state.running = true;
      state.next_change = run.ends;
      state.status.edit("state") =
          Json::object({{"running", Json::object({{"startedAt", format_time(began)}})}});
      return;
    }
    // As in the kubelet, the first restart is immediate.
    began = run.ends + (restarts == 0 ? Duration{} : backoff(10s, 5min, restarts));
    const bool restarts_it = given.restart == Restart::Always ||
                             (given.restart == Restart::OnFailure && run.exit_code != 0);
    if (!restarts_it || given.told_to_stop <= began) {
      state.ended = run.ends;
      state.exit_code = run.exit_code;
      state.status.edit("state") = terminated(run);
      return;
    }
    state.status.edit("lastState") = terminated(run);
    if (now < began) {
      state.next_change = began;
      state.status.edit("state") = waiting("CrashLoopBackOff");
      return;
    }
  }
}

}  // namespace

ContainerState container_at(const Json& container, const Circumstances& given, WallTime now) {
  ContainerState state{.status = Json::object({{"image", container["image"].str()},
                                               {"imageID", ""},
                                               {"lastState", Json::object()},
                                               {"name", container["name"]},
                                               {"restartCount", 0},
                                               {"state", waiting("PodInitializing")}})};
  if (given.starts <= now && given.starts <= given.told_to_stop) {
    replay(container, given, now, state);
  }
  const Script probe = parse_script(container.at("readinessProbe.exec.command"));
  state.ready = state.running && probe.exit_code.value_or(0) == 0;
  state.status.edit("ready") = state.ready;
  state.status.edit("started") = state.running;
  return state;
}

std::vector<Printed> printed_by(const Json& container, const Run& run, WallTime told_to_finish) {
  const Script script = script_of(container);
  const WallTime goes_on = std::max(run.began + script.sleep, told_to_finish);
  std::vector<Printed> printed;
  for (const Output& each : script.outputs) {
    const WallTime at = later(each.is_after_finish ? goes_on : run.began, each.after);
    if (at != kNever && at <= run.ends) printed.push_back({at, each});
  }
  return printed;
}

}  // namespace kferry::node
