#include "manager/kubectl/job_table.h"

#include <gtest/gtest.h>

#include "common/api/testing/objects.h"

namespace kferry::kubectl {
namespace {

using namespace testing;

TEST(JobTable, ShowsWhereEachJobIsOrWhyItWaits) {
  const std::vector<Workload> workloads{
      Workload::decode(with(workload("a", "gpus"), R"(
metadata: {ownerReferences: [{kind: Job, name: train, controller: true}]}
status:
  admission: {}
  conditions:
  - {type: Admitted, status: "True"}
  - {type: kferry.io/Dispatched, status: "True", reason: OnWorker, message: Attempt 2 on w1})")),
      Workload::decode(
          with(workload("b", "gpus"),
               R"(status: {conditions: [{type: QuotaReserved, message: "no\e[2J room"}]})")),
  };
  EXPECT_EQ(job_table(workloads, Namespaces::One),
            "JOB          QUEUE   STATE      CLUSTER   ATTEMPTS   WHY\n"
            "job/train    gpus    Admitted   w1        2          -\n"
            "workload/b   gpus    Pending    -         0          no\\x1b[2J room\n");
  EXPECT_TRUE(job_table(workloads, Namespaces::All).starts_with("NAMESPACE   JOB"));
}

}  // namespace
}  // namespace kferry::kubectl
