// Asks one worker whether it would take a Workload, by a dry run of the copy's creation.
#pragma once

#include "common/api/verdict.h"
#include "common/jobs/job.h"
#include "common/kube/controller/cluster.h"

namespace kferry::clusters {

class DryRuns {
 public:
  // The hub is not told of a worker's new nodes, so it asks again, less and less often.
  static constexpr Duration kLifetime = 10s;
  static constexpr Duration kLongestLifetime = 1min;
  static constexpr Duration kNotifyInterval = 100ms;

  // `on_change` is called when verdict_on() may say something else.
  DryRuns(kube::Cluster& worker, std::function<void()> on_change)
      : worker_(worker), on_change_(std::move(on_change)) {}

  // Awaited, Rejected or Admitted. Copies of one shape share an answer, until `digest` changes.
  Verdict verdict_on(Json copy, const std::string& digest);
  // The same for the copy of one job.
  Verdict verdict_on_job(const jobs::Job& original, Json copy, const std::string& digest);

 private:
  struct Question {
    Verdict verdict;
    bool is_due = true;
    int64_t refusals = 0;
    kube::Handle next;
  };

  Verdict ask(const std::string& key, const Kind& kind, Json copy);
  void on_answer(const std::string& key, bool is_of_job, const Result<Json>& answer);
  void notify_soon();

  kube::Cluster& worker_;
  std::function<void()> on_change_;
  std::map<std::string, Question> questions_;
  kube::Handle notifying_;
};

}  // namespace kferry::clusters
