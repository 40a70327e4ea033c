#include "common/kube/controller/reconciler.h"

#include "common/kube/loop/log.h"

namespace kferry::kube {
namespace {

// Then the loop's other work gets a turn.
constexpr int kKeysPerTurn = 64;

void log_outcome(const Cluster& cluster, const Action& action, const Result<Json>& answer) {
  const auto describe = [&] {
    return fmt::format("{}: {} ({} {})", cluster.name(), action.intent, action.kind->name,
                       action.key.text());
  };
  if (answer) {
    if (log::enabled(log::Level::Debug)) log::debug("{}", describe());
    return;
  }
  const Failure kind = answer.error().kind;
  const bool only_raced = kind == Failure::Conflict || kind == Failure::AlreadyExists ||
                          (kind == Failure::NotFound && action.verb != Action::Verb::Create);
  log::write(only_raced ? log::Level::Debug : log::Level::Warn,
             fmt::format("{} failed: {}", describe(), answer.error().message));
}

void emit(Cluster& cluster, const std::vector<Event>& events) {
  for (const Event& event : events) {
    log::info("{} {}: {}: {}", event.kind->name, event.key.text(), event.reason, event.message);
    cluster.emit(event);
  }
}

}  // namespace

Reconciler::Reconciler(Cluster& cluster, Controller controller)
    : cluster_(cluster),
      controller_(std::move(controller)),
      queue_(cluster.loop(), [this] { schedule(); }) {
  cluster_.on_state_change([this] { schedule(); });
}

bool Reconciler::has_room() const {
  return runs_.size() < controller_.max_plans_in_flight.value_or(cluster_.max_in_flight() * 3 / 4);
}

void Reconciler::schedule() {
  if (turn_ || !queue_.has_ready() || !has_room()) return;
  turn_ = cluster_.loop().after({}, [this] { process_batch(); });
}

void Reconciler::process_batch() {
  turn_.reset();
  if (!cluster_.live()) return;
  for (int i = 0; i < kKeysPerTurn && has_room(); ++i) {
    const std::optional<Key> key = queue_.take();
    if (!key) break;
    // A later term starts from new lists, so a follower has no use for its keys.
    Plan plan = cluster_.is_leader() ? controller_.decide(*key) : Plan{};
    if (!plan.actions.empty()) {
      runs_[*key] = {.plan = std::move(plan),
                     .step = cluster_.loop().after({}, [this, key] { apply_next(*key); })};
      continue;
    }
    emit(cluster_, plan.events);
    if (plan.rest == Duration{}) {
      queue_.succeeded(*key, plan.wake_after);
    } else {
      resting_[*key] = cluster_.loop().after(plan.rest, [this, key, again = plan.wake_after] {
        queue_.succeeded(*key, again);
        resting_.erase(*key);
      });
    }
  }
  schedule();
}

void Reconciler::apply_next(const Key& key) {
  Run& run = runs_.at(key);
  run.step = cluster_.apply(run.plan.actions[run.applied],
                            [this, key](const Result<Json>& answer) { on_answer(key, answer); });
}

void Reconciler::on_answer(const Key& key, const Result<Json>& answer) {
  Run& run = runs_.at(key);
  const Action& action = run.plan.actions[run.applied++];
  log_outcome(cluster_, action, answer);
  if (controller_.on_result) controller_.on_result(key, action, answer);
  if (answer) emit(cluster_, std::exchange(run.plan.events, {}));
  if (answer && run.applied < run.plan.actions.size()) {
    apply_next(key);
    return;
  }
  const std::optional<Duration> wake_after = run.plan.wake_after;
  runs_.erase(key);
  if (answer) {
    queue_.succeeded(key, wake_after);
  } else {
    // Later actions depend on this one, and a write that timed out may still have landed.
    // So nothing is resent: the controller looks again.
    queue_.failed(key, answer.error().retry_after);
  }
  if (controller_.on_idle) controller_.on_idle(key);
  schedule();
}

}  // namespace kferry::kube
