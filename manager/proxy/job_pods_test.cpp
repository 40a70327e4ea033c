#include "manager/proxy/job_pods.h"

#include <gtest/gtest.h>

namespace kferry::proxy {
namespace {

Meta pod_of(const Kind& kind, StringMap labels) {
  Meta pod{.labels = std::move(labels)};
  pod.controller = Owner::decode(controller_reference(kind, {.key = {"team", "a"}, .uid = "u"}));
  return pod;
}

TEST(JobPods, TellsAPodThatItsControllerMadeFromOneThatItMayHaveAdopted) {
  const std::string made_by = "batch.kubernetes.io/controller-uid";
  EXPECT_FALSE(may_have_been_adopted(pod_of(kinds::kJob, {{made_by, "u"}})));
  EXPECT_TRUE(may_have_been_adopted(pod_of(kinds::kJob, {{made_by, "another"}})));
  EXPECT_TRUE(may_have_been_adopted(pod_of(kinds::kJob, {{"app", "x"}})));
  EXPECT_FALSE(
      may_have_been_adopted(pod_of(kinds::kStatefulSet, {{"controller-revision-hash", "a-1"}})));
  EXPECT_TRUE(may_have_been_adopted(pod_of(kinds::kStatefulSet, {{"app", "x"}})));
}

}  // namespace
}  // namespace kferry::proxy
