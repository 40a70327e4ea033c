#include "manager/kubectl/console/hub_watcher.h"

#include <thread>

#include "manager/kubectl/console/answers.h"
#include "manager/kubectl/console/fleet_view.h"

namespace kferry::kubectl::console {
namespace {

constexpr Duration kReconnectPause = 2s;
// A reading waits for no longer than this while nothing changes.
constexpr Duration kReadingInterval = 50ms;
constexpr Duration kViewInterval = 500ms;
constexpr Duration kManagerInterval = 15s;

bool may_change_workers(Server& hub) {
  static constexpr Kind kReview{"authorization.k8s.io", "v1", "SelfSubjectAccessReview",
                                "selfsubjectaccessreviews"};
  Json review = new_object(kReview, {});
  review.edit_at("spec.resourceAttributes") =
      Json::object({{"group", kinds::kMultiKueueCluster.group},
                    {"resource", kinds::kMultiKueueCluster.plural},
                    {"verb", "patch"}});
  return hub.call(kube::request_for(create(kReview, review, "")), "ask for your rights")
      .value_or(Json())
      .at("status.allowed")
      .flag();
}

}  // namespace

void HubWatcher::run() {
  for (;; std::this_thread::sleep_for(kReconnectPause)) {
    const Result<void> ended = watch();
    const std::scoped_lock lock(mutex_);
    problem_ = ended.error();
    for (Reading& each : std::exchange(readings_, {})) each.done.set_value(ended);
  }
}

Result<void> HubWatcher::watch() {
  // The kubeconfig is read anew each time, so logging in again mends a token that has expired.
  const std::unique_ptr<Session> session = TRY(Session::open(options_));
  Server& hub = session->hub;
  std::optional<HubListings> listings(std::in_place);
  Result<void> loaded = listings->load(hub, session->ns, "", Watch::Yes);
  // The right to list the workers need not come with that to every namespace.
  if (!loaded && loaded.error().kind == Failure::Rejected)
    loaded = listings.emplace().load_namespace(hub, session->ns, Watch::Yes);
  TRY(loaded);
  Json viewer = Json::object({{"user", own_name(hub).value_or("")},
                              {"server", hub.credentials().server},
                              {"flags", session->kubectl_flags()},
                              {"mayChangeWorkers", may_change_workers(hub)}});
  {
    const std::scoped_lock lock(mutex_);
    viewer_ = std::move(viewer);
  }
  return follow(*session, *listings);
}

Result<void> HubWatcher::follow(Session& session, const HubListings& listings) {
  Listing<Cohort> cohorts;
  // Without them, the tree has only the cohorts that ClusterQueues name.
  if (listings.ns.empty()) std::ignore = session.hub.load({&kinds::kCohort}, cohorts, Watch::Yes);
  const Workloads& workloads = listings.workloads.items;
  Owners owners(session.hub, listings.ns, "", Watch::Yes);
  SteadyTime next_view;
  SteadyTime next_check;
  for (bool is_stale = true;;
       is_stale = TRY(session.hub.await_change(kReadingInterval)) || is_stale) {
    const SteadyTime now = session.loop.now().steady;
    if (now >= next_check) {
      check_manager(session);
      next_check = now + kManagerInterval;
    }
    if (is_stale && now >= next_view) {
      // As in `get`, a kind that cannot be listed leaves its jobs with what their Workloads say.
      TRY(owners.load_for_all(workloads, [](const Error& error) {
        const bool lasts = error.kind == Failure::Rejected || error.kind == Failure::NotFound;
        return lasts ? Result<void>() : std::unexpected(error);
      }));
      jobs_.update(workloads, std::bind_front(&Owners::find, &owners));
      std::string fleet = fleet_view(listings, cohorts.items).dump();
      next_view = session.loop.now().steady + kViewInterval;
      is_stale = false;
      const std::scoped_lock lock(mutex_);
      fleet_ = std::move(fleet);
      problem_.reset();
    }
    serve_readings(workloads, owners);
  }
}

void HubWatcher::check_manager(Session& session) {
  DaemonState manager = read_manager_state(session);
  const std::scoped_lock lock(mutex_);
  manager_absence_ =
      manager.leader == DaemonState::Leader::Absent ? manager.absence(session.now()) : "";
  manager_ = std::move(manager);
}

void HubWatcher::serve_readings(const Workloads& workloads, const Owners& owners) {
  std::unique_lock lock(mutex_);
  std::vector<Reading> readings = std::exchange(readings_, {});
  lock.unlock();
  for (Reading& each : readings) {
    each.reader(workloads, owners);
    each.done.set_value({});
  }
}

Result<void> HubWatcher::read(Reader reader) {
  std::unique_lock lock(mutex_);
  if (problem_) return std::unexpected(*problem_);
  std::future<Result<void>> done = readings_.emplace_back(std::move(reader)).done.get_future();
  lock.unlock();
  return done.get();
}

std::string HubWatcher::overview() const {
  const std::scoped_lock lock(mutex_);
  return fmt::format(R"({{"viewer":{},"problem":{},"managerAbsence":{},"fleet":{}}})",
                     viewer_.dump(), (problem_ ? encode_error(*problem_) : Json()).dump(),
                     Json(manager_absence_).dump(), fleet_);
}

DaemonState HubWatcher::manager() const {
  const std::scoped_lock lock(mutex_);
  return manager_;
}

}  // namespace kferry::kubectl::console
