#include "manager/kubectl/jobs/expected_starts.h"

#include "common/kube/credentials/url.h"

namespace kferry::kubectl {

void add_expected_starts(Server& hub, std::span<report::JobView> jobs) {
  // A manager that hangs is a common reason for asking, and is waited for only once.
  constexpr Duration kPatience = 3s;
  std::map<Key, Result<Json>> answers;
  std::optional<Error> silence;
  for (report::JobView& job : jobs) {
    if (!job.waits() || !is_dns_name(job.queue)) continue;
    const Key queue{job.workload.ns, job.queue};
    if (!answers.contains(queue)) {
      answers[queue] =
          silence ? std::unexpected(*silence)
                  : hub.call_briefly({.path = kube::path_of(kinds::kForecast, queue) + "/forecast"},
                                     kPatience);
    }
    const Result<Json>& answer = answers.at(queue);
    if (!answer) {
      if (answer.error().kind != Failure::Rejected) silence = answer.error();
      job.expected_start = {.basis = "the manager gives no forecast"};
    } else if (const Json& start = (*answer)["expectedStarts"][job.workload.name];
               start.is_null()) {
      job.expected_start = {.basis = "it is newer than the manager's last forecast"};
    } else {
      job.expected_start = fleet::ExpectedStart::decode(start);
    }
  }
}

}  // namespace kferry::kubectl
