#include "manager/kubectl/output/render.h"

#include <gtest/gtest.h>

#include "manager/report/testing/sample_jobs.h"

namespace kferry::kubectl {
namespace {

using namespace testing;

report::JobView view_of(const Json& object, const report::OwnerState* owner = nullptr) {
  return report::JobView::of(
      Workload::decode(object),
      [&](const std::string& /*ns*/, const Owner& /*which*/) { return owner; });
}

TEST(JobTable, ShowsWhereEachJobIsOrWhyItWaits) {
  const report::OwnerState running{.running = true};
  const report::OwnerState starting{.running = false};
  const JobColumns columns;
  std::vector<Row> rows{columns.header()};
  for (const report::JobView& job : {
           view_of(on_worker(of_job("a"), "w1"), &running),
           view_of(on_worker(of_job("b"), "w1"), &starting),
           view_of(admitted(of_job("c"))),
           view_of(offered(of_job("d"), {full("w1", "no room"), rejects("w2", "no GPUs")})),
           view_of(pending(of_job("e"), "WaitingForQuota",
                           "couldn't assign flavors to pod set main: no\x1b[2J room")),
           view_of(rejected(of_job("f"), {rejects("w1", "no")})),
           view_of(evicted(on_worker(of_job("g"), "w2"))),
           view_of(evicted(of_job("h", "spec: {active: false}"))),
           view_of(pending(of_job("i"), "OnHold", "It has no replicas")),
           view_of(on_lost_worker(of_job("j"), "w2")),
           view_of(reserved(
               of_job("k", "status: {admissionChecks: [{name: budget, state: Pending}]}"))),
           view_of(finished(on_worker(of_job("l"), "w1"))),
           view_of(finished(on_worker(of_job("m"), "w1"), "Failed")),
       }) {
    rows.push_back(columns.row(job, kEpoch + 90s));
  }
  EXPECT_EQ(
      Table({}).render(rows),
      R"(JOB     QUEUE   PHASE        CLUSTER   ATTEMPTS   AGE   RAN   GPUS   SUBMITTER   STARTS   WHY
job/a   gpus    Running      w1        2          90s   90s   -      -           -        -
job/b   gpus    Starting     w1        2          90s   90s   -      -           -        -
job/c   gpus    Admitted     hub       0          90s   90s   -      -           -        -
job/d   gpus    Offered      -         1          90s   -     -      -           -        w1: full; w2: rejected
job/e   gpus    Pending      -         0          90s   -     -      -           -        couldn't assign flavors to pod set main: no\x1b[2J room
job/f   gpus    Rejected     -         3          90s   -     -      -           -        w1: rejected
job/g   gpus    Stopping     w2        2          90s   90s   -      -           -        for a more urgent job
job/h   gpus    Inactive     -         0          90s   -     -      -           -        for a more urgent job
job/i   gpus    OnHold       -         0          90s   -     -      -           -        It has no replicas
job/j   gpus    WorkerLost   w2        2          90s   90s   -      -           -        waits on a lost worker; if it is dead: kubectl kferry abandon w2
job/k   gpus    Pending      -         0          90s   -     -      -           -        waiting for admission check budget
job/l   gpus    Succeeded    w1        2          90s   -     -      -           -        -
job/m   gpus    Failed       w1        2          90s   -     -      -           -        the end
)");
}

TEST(JobTable, WideHasTheWholeMessage) {
  const JobColumns columns{.namespaces = true, .wide = true};
  EXPECT_EQ(Table({}).render(
                {columns.header(),
                 columns.row(view_of(offered(of_job("d"), {full("w1", "no room")})), kEpoch)}),
            "NAMESPACE   JOB     QUEUE   PHASE     CLUSTER   ATTEMPTS   AGE   RAN   GPUS   "
            "SUBMITTER   PRIORITY   RESERVED-IN   "
            "WORKLOAD   STARTS   WHY\n"
            "team        job/d   gpus    Offered   -         1          0s    -     -      -       "
            "    0          all-gpus      "
            "job-d      -        w1: full (no room)\n");
}

}  // namespace
}  // namespace kferry::kubectl
