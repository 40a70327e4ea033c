#include "common/metrics/queue_gauges.h"

#include <limits>

#include "common/api/names.h"
#include "common/scheduler/eligibility.h"
#include "common/scheduler/usage_history.h"

namespace kferry::metrics {
namespace {

constexpr Labels kByResource{"flavor", "resource"};
constexpr Labels kAncestors{"parent_cohort", "root_cohort"};
constexpr std::string_view kReservedHelp = "Quota that is reserved.";
constexpr std::string_view kUsedHelp = "Quota that admitted Workloads hold.";
constexpr std::string_view kShareHelp = "The weighted share, under fair sharing.";

constexpr Metric kStatus{"cluster_queue_status", "1 for the queue's status.", {"status"}};
constexpr Metric kInfo{"cluster_queue_info", "Always 1.", kAncestors};
constexpr Metric kShare{"cluster_queue_weighted_share", kShareHelp};
constexpr Metric kNominal{"cluster_queue_nominal_quota", "The nominal quota.", kByResource};
constexpr Metric kBorrowing{"cluster_queue_borrowing_limit", "The borrowing limit, or +Inf.",
                            kByResource};
constexpr Metric kLending{"cluster_queue_lending_limit", "The lending limit, or +Inf.",
                          kByResource};
constexpr Metric kReservation{"cluster_queue_resource_reservation", kReservedHelp, kByResource};
constexpr Metric kUsed{"cluster_queue_resource_usage", kUsedHelp, kByResource};

constexpr Metric kLocalStatus{"status", "1 for the status of the condition Active.", {"active"}};
constexpr Metric kLocalReserved{"resource_reservation", kReservedHelp, kByResource};
constexpr Metric kLocalUsed{"resource_usage", kUsedHelp, kByResource};

constexpr Metric kPastUsage{"admission_fair_sharing_usage",
                            "The score under admission fair sharing."};
constexpr Metric kCohortInfo{"cohort_info", "Always 1.", kAncestors};
constexpr Metric kCohortShare{"cohort_weighted_share", kShareHelp};

constexpr Metric kPending{"pending_workloads",
                          "Workloads that wait for quota: active if they have yet to be tried, "
                          "inadmissible if they were told why they wait.",
                          {"status"}};
constexpr Metric kReserving{"reserving_active_workloads", "Unfinished Workloads that hold quota."};
constexpr Metric kAdmittedNow{"admitted_active_workloads",
                              "Unfinished Workloads that are admitted."};
constexpr Metric kFinishedNow{"finished_workloads", "Finished Workloads that still exist."};
constexpr Metric kUnadmitted{"unadmitted_workloads",
                             "Unfinished Workloads that are not admitted, and why.",
                             {"reason", "underlying_cause"}};

// Empty if its parents form a cycle.
std::string root_of(std::string cohort, const scheduler::Listers& listers) {
  for (size_t steps = 0; steps <= listers.cohorts.all().size(); ++steps) {
    const Cohort* object = listers.cohorts.named(cohort);
    if (object == nullptr || object->spec.parent.empty()) return cohort;
    cohort = object->spec.parent;
  }
  return "";
}

void describe_usage(const Metric& metric, const Json& flavors, const Scrape::Section& section) {
  for (const Json& flavor : flavors.items()) {
    for (const Json& resource : flavor["resources"].items()) {
      const Quantity total = Quantity::from_json(resource["total"]).value_or(Quantity{});
      section.gauge(metric, {flavor["name"].str(), resource["name"].str()}, total.approximate());
    }
  }
}

double limit_of(const std::optional<Quantity>& limit) {
  return limit ? limit->approximate() : std::numeric_limits<double>::infinity();
}

void describe_quotas(const FlavorQuotas& flavor, const Scrape::Section& section) {
  for (const auto& [resource, quota] : flavor.resources) {
    const Labels which{flavor.flavor, resource};
    section.gauge(kNominal, which, quota.nominal.approximate());
    section.gauge(kBorrowing, which, limit_of(quota.borrowing_limit));
    section.gauge(kLending, which, limit_of(quota.lending_limit));
  }
}

void describe(const ClusterQueue& queue, const scheduler::Listers& listers,
              const MetricsConfig& config, const Scrape::Section& section) {
  std::string_view status = listers.why_inactive(queue) ? "pending" : "active";
  if (queue.meta.deleting) status = "terminating";
  for (const std::string_view each : {"pending", "active", "terminating"})
    section.gauge(kStatus, {each}, each == status ? 1 : 0);
  section.gauge(kInfo, {queue.spec.cohort, root_of(queue.spec.cohort, listers)}, 1);
  const Scrape::Section in_cohort = section.with("cohort", queue.spec.cohort);
  if (const Json& share = queue.status.at("fairSharing.weightedShare"); share.is_number())
    in_cohort.gauge(kShare, {}, share.number());
  if (!config.cluster_queue_resources) return;
  for (const ResourceGroup& group : queue.spec.groups) {
    for (const FlavorQuotas& flavor : group.flavors) describe_quotas(flavor, in_cohort);
  }
  describe_usage(kReservation, queue.status["flavorsReservation"], in_cohort);
  describe_usage(kUsed, queue.status["flavorsUsage"], in_cohort);
}

void describe(const LocalQueue& queue, const Scrape::Section& section) {
  const std::string status =
      find_condition(queue.status["conditions"], condition::kActive)["status"].str_or("Unknown");
  for (const std::string_view each : {"True", "False", "Unknown"})
    section.gauge(kLocalStatus, {each}, each == status ? 1 : 0);
  describe_usage(kLocalReserved, queue.status["flavorsReservation"], section);
  describe_usage(kLocalUsed, queue.status["flavorsUsage"], section);
}

void describe(const Cohort& cohort, const scheduler::Listers& listers,
              const Scrape::Section& section) {
  section.gauge(kCohortInfo, {cohort.spec.parent, root_of(cohort.meta.key.name, listers)}, 1);
  if (cohort.weighted_share)
    section.gauge(kCohortShare, {}, static_cast<double>(*cohort.weighted_share));
}

// Those that count this Workload.
std::vector<QueueGauges::Series> gauges_of(const Workload& workload) {
  const WorkloadStatus& status = workload.status;
  if (status.finished()) return {{&kFinishedNow, {}}};
  if (status.admission) {
    if (status.admitted()) return {{&kReserving, {}}, {&kAdmittedNow, {}}};
    std::string reason(status.conditions.reason(condition::kAdmitted));
    if (reason != "PendingDelayedTopologyRequests") reason = "UnsatisfiedAdmissionChecks";
    return {{&kReserving, {}}, {&kUnadmitted, {reason}}};
  }
  std::string cause(status.conditions.reason(condition::kQuotaReserved));
  if (cause.empty()) cause = "PendingEvaluation";
  const QueueGauges::Series unadmitted{&kUnadmitted, {"NoReservation", cause}};
  if (!scheduler::wants_quota(workload)) return {unadmitted};
  return {unadmitted, {&kPending, {cause == "PendingEvaluation" ? "active" : "inadmissible"}}};
}

// kUnadmitted has a section of its own, since for a LocalQueue it has one more label than the rest.
void describe(QueueGauges::Counts counts, const Scrape::Section& section,
              const Scrape::Section& of_unadmitted) {
  // These exist even at 0.
  for (const char* status : {"active", "inadmissible"}) counts.try_emplace({&kPending, {status}});
  for (const Metric* metric : {&kReserving, &kAdmittedNow, &kFinishedNow})
    counts.try_emplace({metric, {}});
  for (const auto& [series, count] : counts) {
    const auto& [metric, values] = series;
    const Scrape::Section& its_section = metric == &kUnadmitted ? of_unadmitted : section;
    its_section.gauge(*metric, {values[0], values[1]}, static_cast<double>(count));
  }
}

}  // namespace

bool is_measured(const LocalQueue& queue, const MetricsConfig& config) {
  return config.local_queues &&
         (!config.local_queue_selector || config.local_queue_selector->matches(queue.meta.labels));
}

void QueueGauges::add(const Workload& workload, int sign) {
  const std::optional<Admission>& admission = workload.status.admission;
  const std::pair place(Key{workload.meta.key.ns, workload.spec.queue_name},
                        admission ? admission->cluster_queue : "");
  Counts& counts = counts_[place];
  for (const Series& series : gauges_of(workload)) {
    counts[series] += sign;
    if (counts[series] == 0) counts.erase(series);
  }
  if (counts.empty()) counts_.erase(place);
}

void QueueGauges::collect(const scheduler::Listers& listers, const Config& whole,
                          const Scrape::Section& all, const Scrape::Section& locals) const {
  const MetricsConfig& config = whole.metrics;
  std::map<Key, Counts> by_local_queue;
  std::map<std::string, Counts> by_cluster_queue;
  for (const auto& [place, counts] : counts_) {
    auto [local, cluster_queue] = place;
    const LocalQueue* queue = listers.local_queues.find(local);
    if (cluster_queue.empty() && queue != nullptr) cluster_queue = queue->cluster_queue;
    for (const auto& [series, count] : counts) {
      by_local_queue[local][series] += count;
      by_cluster_queue[cluster_queue][series] += count;
    }
  }
  for (const auto& [key, cohort] : listers.cohorts.all())
    describe(*cohort, listers, all.with("cohort", key.name));
  for (const auto& [key, queue] : listers.cluster_queues.all()) {
    const Scrape::Section section = all.with("cluster_queue", key.name);
    describe(*queue, listers, config, section);
    describe(by_cluster_queue[key.name], section, section);
  }
  for (const auto& [key, queue] : listers.local_queues.all()) {
    if (!is_measured(*queue, config)) continue;
    const Scrape::Section section = locals.with("name", key.name).with("namespace", key.ns);
    describe(*queue, section);
    if (whole.usage_sharing) {
      section.with("cluster_queue", queue->cluster_queue)
          .gauge(kPastUsage, {},
                 scheduler::usage_score(scheduler::stored_usage_of(*queue), queue->fair_weight,
                                        *whole.usage_sharing));
    }
    describe(by_local_queue[key], section, section.with("cluster_queue", queue->cluster_queue));
  }
}

}  // namespace kferry::metrics
