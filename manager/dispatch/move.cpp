// Moves a job to the worker that its user names. It runs on until that worker could start it. While
// the annotation is there, no other worker is offered the job.
#include "common/api/names.h"
#include "common/workload/steps.h"
#include "manager/dispatch/phases.h"

namespace kferry::dispatch {
namespace {

constexpr Duration kRecheckInterval = 200ms;
// A refusal is final, and what was just done for the move may take so long to show on the hub: a
// new queue has yet to be seen and become active, and its namespace to open.
constexpr Duration kTimeToClear = 3s;

}  // namespace

bool evict_to_move(Pass& pass) {
  const std::optional<Move>& move = pass.seen.move;
  if (!move || move->to == pass.state.cluster) return false;
  // Nothing tells a job that runs elsewhere of a worker's room.
  if (move->state == Move::State::Undecided) pass.draft.extras.wake_in(kRecheckInterval);
  if (move->state == Move::State::Full) pass.draft.extras.wake_in(2s);
  return move->state == Move::State::Possible &&
         workload::evict(pass.draft,
                         {.reason = "Moved", .message = "It was asked to move to " + move->to});
}

Plan conclude_move(Pass& pass) {
  const std::optional<Move>& move = pass.seen.move;
  const bool has_arrived =
      move && pass.state.cluster == move->to && pass.is_wanted() && pass.progress.copy != nullptr;
  if (!has_arrived && pass.move_obstacle.empty()) return {};
  if (!has_arrived && move->age < kTimeToClear) {
    pass.draft.extras.wake_in(kRecheckInterval);
    return {};
  }
  const jobs::Job& job = *pass.seen.job;
  Json changes;
  changes.edit_at("metadata.annotations").edit(annotation::kMoveTo) = nullptr;
  Plan plan{.actions = {patch(job.kind(), job.meta, std::move(changes), "conclude the move")}};
  if (!has_arrived) {
    plan.events.push_back(
        event(job.kind(), job.meta, Event::Type::Warning, "MoveRefused",
              fmt::format("It cannot move to {}: {}", move->to, pass.move_obstacle)));
  }
  return plan;
}

}  // namespace kferry::dispatch
