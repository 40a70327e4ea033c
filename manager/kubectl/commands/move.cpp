// `kubectl kferry move`: asks the manager, by an annotation, to move jobs to a worker.
#include <set>

#include "common/api/names.h"
#include "common/api/queues.h"
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/job_changes.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {
namespace {

constexpr Duration kMovePollInterval = 500ms;

struct MovingJob {
  JobObject job;
  Workload workload;
  std::set<std::string> earlier_refusals;  // The UIDs of their Events.
  std::string shown;
  // The Event with the reason is written after the annotation has gone.
  int looks_for_reason = 0;
};

std::vector<Document> refusals_of(Server& hub, const Meta& job) {
  return hub.list_or_none<Document>(
      {.kind = &kinds::kEvent,
       .ns = job.key.ns,
       .field_selector = "reason=MoveRefused,involvedObject.uid=" + job.uid});
}

// Whether it has arrived. It fails if the job never will.
Result<bool> look_at(Session& session, MovingJob& it) {
  constexpr int kMostLooksForReason = 6;
  const Meta job = decode_meta(TRY(session.hub.find(*it.job.kind, it.job.meta.key)));
  const Json stored = TRY(session.hub.find(kinds::kWorkload, it.workload.meta.key));
  if (job.uid != it.job.meta.uid || stored.is_null()) return invalid("it was deleted");
  const Workload workload = Workload::decode(stored);
  const std::string& to = session.options.to;
  const std::string_view asked = job.annotation(annotation::kMoveTo);
  if (asked != to && report::cluster_of(workload) == to) return true;
  if (workload.status.finished()) return invalid("it has finished where it was");
  if (asked == to) {
    const report::JobView view = report::JobView::of(workload, [](auto&&...) { return nullptr; });
    if (const std::string why = view.why(); !why.empty() && std::exchange(it.shown, why) != why)
      print_stderr(fmt::format("Waiting: {} is {} ({})", view.job, view.phase, why));
    return false;
  }
  for (const Document& event : refusals_of(session.hub, job)) {
    if (!it.earlier_refusals.contains(event.meta.uid))
      return invalid("{}", event.json["message"].str());
  }
  if (++it.looks_for_reason < kMostLooksForReason) return false;
  return invalid("the move was called off");
}

Result<void> await_moves(Session& session, std::vector<MovingJob> moving, Duration limit) {
  const SteadyTime deadline = session.loop.now().steady + limit;
  size_t failures = 0;
  for (;; pause(session.loop, kMovePollInterval)) {
    std::erase_if(moving, [&](MovingJob& each) {
      const Result<bool> has_arrived = look_at(session, each);
      const std::string job = report::job_name(each.workload);
      if (has_arrived == true)
        print(printable(fmt::format("{} moved to {}", job, session.options.to)) + "\n");
      if (!has_arrived) print_stderr(fmt::format("{}: {}", job, has_arrived.error().message));
      failures += has_arrived ? 0 : 1;
      return has_arrived != false;
    });
    if (moving.empty()) break;
    if (session.loop.now().steady >= deadline)
      return invalid("{} did not move within {}, and still will", count_of(moving.size(), "job"),
                     format_duration(limit));
  }
  if (failures > 0) return invalid("{} could not be moved", count_of(failures, "job"));
  return {};
}

}  // namespace

Result<void> run_move(Session& session) {
  const std::string& to = session.options.to;
  if (!is_dns_name(to) || to == kHubName) return invalid("--to must name a worker");
  const Duration limit = TRY(session.timeout());
  std::vector<MovingJob> moving;
  const auto ask = [&](Session& /*same*/, const Workload& workload,
                       const std::vector<JobObject>& objects) -> Result<std::string> {
    const JobObject& job = objects.front();
    if (workload.status.finished()) return "has finished";
    if (report::cluster_of(workload) == to && !workload.status.evicted()) {
      if (job.meta.annotations.contains(annotation::kMoveTo))
        TRY(set_metadata(session, job, "annotations", annotation::kMoveTo, nullptr));
      return "stays on " + to;
    }
    MovingJob it{job, workload};
    for (const Document& event : refusals_of(session.hub, job.meta))
      it.earlier_refusals.insert(event.meta.uid);
    TRY(set_metadata(session, job, "annotations", annotation::kMoveTo, to));
    moving.push_back(std::move(it));
    return "is to move to " + to;
  };
  const Result<void> asked = change_each(session, session.options.arguments, ask);
  if (session.options.waits()) TRY(await_moves(session, std::move(moving), limit));
  return asked;
}

}  // namespace kferry::kubectl
