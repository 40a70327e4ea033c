#include "manager/kubectl/jobs/log_follower.h"

#include <algorithm>
#include <set>

#include "common/api/last_failure.h"
#include "common/api/names.h"
#include "manager/kubectl/jobs/log_reading.h"
#include "manager/report/job_view.h"

namespace kferry::kubectl {
namespace {

// The server allows 250 streams on a connection.
constexpr size_t kMostFollowed = 100;
constexpr Duration kIdlePollInterval = 1s;
// While logs are open: for new Pods, and for a worker that has been given up.
constexpr Duration kBusyPollInterval = 3s;

// One run of a container.
struct Instance {
  std::string pod_uid;
  std::string container;
  int64_t restarts = 0;

  auto operator<=>(const Instance&) const = default;
};

Json status_in(const Document& pod, const std::string& container) {
  for (const char* list : {"status.initContainerStatuses", "status.containerStatuses"}) {
    for (const Json& each : pod.json.at(list).items()) {
      if (each["name"].str() == container) return each;
    }
  }
  return {};
}

bool has_ended(const Document& pod) {
  const std::string& phase = pod.json.at("status.phase").str();
  return phase == "Succeeded" || phase == "Failed";
}

class Follower {
 public:
  Follower(Session& session, JobPods& job, std::string query)
      : session_(session), job_(job), query_(std::move(query)) {}

  Result<void> run(Duration start_timeout) {
    const SteadyTime deadline = session_.loop.now().steady + start_timeout;
    for (;; wait()) {
      if (!session_.log_output.is_wanted()) return {};
      const Result<bool> is_over = look();
      if (is_over == true) return {};
      if (!is_over) {
        const Error& error = is_over.error();
        if (is_deleted_ && has_begun()) return finish_open_logs();
        if (!has_begun() || error.kind == Failure::Invalid || error.kind == Failure::Rejected)
          return std::unexpected(error);
        delay_ = error.message;
        transports_to_renew_ = true;
      }
      if (count_open() > 0) continue;
      if (!has_begun() && session_.loop.now().steady >= deadline)
        return invalid("there is no log after {}: {}", format_duration(start_timeout), delay_);
      if (!delay_.empty() && std::exchange(told_, delay_) != delay_)
        session_.log_output.remark("Waiting: " + delay_);
    }
  }

 private:
  struct Followed {
    LogReading reading;
    Key workload;
    int64_t attempt = 0;
    // A stream also ends when a connection does. Only one that was opened after the container's end
    // is known to have had it all.
    bool is_last_reading = false;
    int failures = 0;  // In a row.
    bool is_complete = false;
  };

  size_t count_open() const {
    return static_cast<size_t>(std::ranges::count_if(
        followed_, [](const auto& each) { return each.second.reading.is_open(); }));
  }

  bool has_begun() {
    has_begun_ = has_begun_ || std::ranges::any_of(followed_, [](const auto& each) {
                   return each.second.reading.has_begun();
                 });
    return has_begun_;
  }

  void wait() {
    const size_t open = count_open();
    const SteadyTime began = session_.loop.now().steady;
    run_until(
        session_.loop, [&] { return count_open() < open; },
        open > 0 ? kBusyPollInterval : kIdlePollInterval);
    // A log that ends at once, again and again, must not make this spin.
    const bool is_failing = std::ranges::any_of(followed_, [](const auto& each) {
      return each.second.failures > 1 && !each.second.is_complete;
    });
    const Duration least = is_failing ? kIdlePollInterval : 200ms;
    run_until(session_.loop, [] { return false; }, began + least - session_.loop.now().steady);
  }

  Result<void> finish_open_logs() {
    run_until(session_.loop, [&] { return count_open() == 0; }, session_.hub.timeout());
    for (auto& [instance, each] : followed_) each.reading.close();
    session_.log_output.remark(job_.target().text() + " was deleted");
    return {};
  }

  // Says whether all is read.
  Result<bool> look() {
    const Result<void> refreshed = job_.refresh();
    is_deleted_ = !refreshed && refreshed.error().kind == Failure::NotFound;
    TRY(refreshed);
    const std::vector<const Workload*> placed = job_.placed();
    forget_unless([&](const Instance& /*instance*/, const Followed& each) {
      return std::ranges::any_of(placed, [&](const Workload* workload) {
        return workload->meta.key == each.workload &&
               workload->status.dispatch.attempt == each.attempt;
      });
    });
    const bool wants_more = options_.all_pods || options_.all_containers;
    if (!wants_more && count_open() > 0) return false;

    bool has_pods = false;
    for (const Workload* workload : placed) {
      if (!options_.all_pods && !followed_.empty() &&
          followed_.begin()->second.workload != workload->meta.key)
        continue;
      const std::vector<Document> pods = TRY(job_.pods_of(*workload));
      has_pods = has_pods || !pods.empty();
      if (TRY(follow(*workload, pods))) return true;
    }
    if (has_begun() || !followed_.empty()) query_.clear();
    const bool is_reading =
        std::ranges::any_of(followed_, [](const auto& each) { return !each.second.is_complete; });
    delay_.clear();
    if (is_reading) return false;
    if (has_begun() && job_.has_finished()) return true;
    if (!has_begun() || placed.empty()) delay_ = TRY(why_no_log(job_, has_pods));
    return false;
  }

  void forget_unless(const std::function<bool(const Instance&, const Followed&)>& stays) {
    has_begun();
    for (auto it = followed_.begin(); it != followed_.end();) {
      if (stays(it->first, it->second)) {
        ++it;
        continue;
      }
      it->second.reading.close();
      it = followed_.erase(it);
    }
  }

  // Says whether the one Pod that was followed has done its work, which ends the command.
  Result<bool> follow(const Workload& workload, const std::vector<Document>& pods) {
    const auto pod_of = [&](const Instance& instance) {
      const auto found = std::ranges::find(pods, instance.pod_uid,
                                           [](const Document& pod) { return pod.meta.uid; });
      return found != pods.end() ? &*found : nullptr;
    };
    forget_unless([&](const Instance& instance, const Followed& each) {
      return each.workload != workload.meta.key || each.reading.is_open() ||
             pod_of(instance) != nullptr;
    });
    for (auto& [instance, each] : followed_) {
      const Document* pod = each.workload == workload.meta.key ? pod_of(instance) : nullptr;
      if (pod != nullptr && !each.reading.is_open() && !each.is_complete)
        TRY(go_on(workload, *pod, instance, each));
    }
    if (options_.all_pods) {
      TRY(begin(workload, pods));
      return false;
    }
    if (const Document* pod = followed_.empty() ? nullptr : pod_of(followed_.begin()->first)) {
      TRY(begin(workload, {*pod}));
      if (!std::ranges::all_of(followed_, [](const auto& each) { return each.second.is_complete; }))
        return false;
      if (has_done_its_work(workload, *pod)) return true;
      if (!has_ended(*pod) && !pod->meta.deleting) return false;
      passed_.insert(pod->meta.uid);
      forget_unless([](auto&&...) { return false; });
    }
    if (!followed_.empty()) return false;
    std::vector<Document> others = pods;
    std::erase_if(others, [&](const Document& pod) { return passed_.contains(pod.meta.uid); });
    TRY(begin(workload, others));
    // Those that had ended before are not what is followed.
    for (const Document& pod : has_begun() || followed_.empty() ? std::vector<Document>() : pods) {
      if (has_ended(pod) && followed_.begin()->first.pod_uid != pod.meta.uid)
        passed_.insert(pod.meta.uid);
    }
    return false;
  }

  bool has_done_its_work(const Workload& workload, const Document& pod) const {
    if (pod.meta.deleting || workload.status.evicted()) return false;
    if (!options_.pod.empty() || job_.target().has_kind(kinds::kPod.name)) {
      if (has_ended(pod)) return true;
    }
    if (options_.all_containers) return pod.json.at("status.phase").str() == "Succeeded";
    return status_in(pod, followed_.begin()->first.container).at("state.terminated.exitCode") ==
           Json(0);
  }

  Result<void> begin(const Workload& workload, const std::vector<Document>& pods) {
    const std::vector<LogSource> sources =
        TRY(choose_sources(pods, options_, cause_of_failure(workload)));
    for (const LogSource& source : sources) {
      const Document& pod = *std::ranges::find(
          pods, source.pod, [](const Document& each) { return each.meta.key.name; });
      const Instance instance{pod.meta.uid, source.container,
                              status_in(pod, source.container)["restartCount"].integer()};
      if (followed_.contains(instance)) continue;
      if (count_open() == kMostFollowed && !has_ended(pod))
        return invalid("at most {} logs can be followed, and {} has more", kMostFollowed,
                       job_.target().text());
      if (count_open() == kMostFollowed)
        run_until(
            session_.loop, [&] { return count_open() < kMostFollowed; }, session_.hub.timeout());
      const bool is_new_pod = followed_.empty() && (has_begun() || pods.size() > 1);
      if (is_new_pod && !options_.all_pods)
        session_.log_output.remark(
            fmt::format("Following pod/{} on {}", source.pod, report::cluster_of(workload)));
      const bool has_prefix = options_.prefix || options_.all_pods || options_.all_containers;
      Followed& each = followed_
                           .try_emplace(instance, LogReading(session_, source, query_, has_prefix),
                                        workload.meta.key, workload.status.dispatch.attempt)
                           .first->second;
      open(workload, pod, instance, each);
    }
    return {};
  }

  // For a log that is not open.
  Result<void> go_on(const Workload& workload, const Document& pod, const Instance& instance,
                     Followed& each) {
    constexpr int kMostFailures = 5;
    const std::optional<Error> error = each.reading.error();
    if (error && !has_begun()) {
      TRY(job_.try_another_way(workload, *error));
      TRY(job_.pods_of(workload));
    } else if (error && each.reading.is_refused()) {
      return invalid("{}", error->message);
    }
    transports_to_renew_ = transports_to_renew_ || error;
    const bool has_restarted =
        status_in(pod, instance.container)["restartCount"].integer() != instance.restarts;
    each.failures = error ? (each.reading.has_had_data() ? 0 : each.failures) + 1 : 0;
    if (each.failures == kMostFailures) session_.log_output.remark("Warning: " + error->message);
    // The Pod of a node that has died goes on showing that it runs.
    const bool is_over = each.is_last_reading || pod.meta.deleting || job_.has_finished();
    each.is_complete = has_restarted || (each.is_last_reading && !error) ||
                       (is_over && each.failures >= kMostFailures);
    if (each.is_complete) {
      each.reading.close();
    } else {
      open(workload, pod, instance, each);
    }
    return {};
  }

  void open(const Workload& workload, const Document& pod, const Instance& instance,
            Followed& each) {
    const PodAccess access = job_.access_to(workload);
    std::unique_ptr<kube::Transport>& transport = transports_[access.server->name()];
    if (!transport) transport = session_.loop.connect(access.server->credentials());
    if (std::exchange(transports_to_renew_, false)) transport->renew(kube::ConnectionPool::Watches);
    each.is_last_reading = status_in(pod, instance.container).at("state.running").is_null();
    each.reading.open(access, *transport);
  }

  Session& session_;
  const Options& options_ = session_.options;
  JobPods& job_;
  std::string query_;
  std::map<std::string, std::unique_ptr<kube::Transport>> transports_;  // By server.
  bool transports_to_renew_ = false;
  // Without --all-pods, they are all of one Pod.
  std::map<Instance, Followed> followed_;
  std::set<std::string> passed_;  // The UIDs of Pods that are not to be followed any more.
  bool has_begun_ = false;
  bool is_deleted_ = false;
  std::string delay_;
  std::string told_;
};

}  // namespace

LogSource cause_of_failure(const Workload& workload) {
  const Conditions& conditions = workload.status.conditions;
  const std::optional<LastFailure> failure = LastFailure::of(conditions);
  if (!failure || conditions.reason(condition::kFinished) != "Failed") return {};
  return {failure->pod, failure->container};
}

Result<std::string> why_no_log(const JobPods& job, bool has_pods) {
  const std::string name = job.target().text();
  const std::vector<const Workload*> placed = job.placed();
  if (placed.empty())
    return job.has_finished() ? invalid("{}, and ended without running", job.phase())
                              : Result<std::string>(job.phase());
  const std::string cluster = report::cluster_of(*placed.front());
  if (!job.has_finished())
    return fmt::format("no container of {} has started on {}", name, cluster);
  if (has_pods)
    return invalid("{} has finished without starting that container; try --all-containers", name);
  return invalid("{} has finished, and its Pods are gone from {}{}", name, cluster,
                 cluster == kHubName ? ""
                                     : ", which keeps them for 7 days unless the DispatchPolicy's "
                                       "retainFinished says otherwise");
}

Result<void> follow_logs(Session& session, JobPods& job, const std::string& query,
                         Duration start_timeout) {
  return Follower(session, job, query).run(start_timeout);
}

}  // namespace kferry::kubectl
