#include "manager/kubectl/commands/completion.h"

#include <gtest/gtest.h>

namespace kferry::kubectl {
namespace {

std::string completed(std::vector<std::string> words) {
  return complete(std::move(words),
                  [](Completes what, const Options& so_far) -> std::vector<std::string> {
                    if (what == Completes::Jobs)
                      return {"job/in-" + so_far.ns + so_far.context, "pod/p"};
                    return {what == Completes::Workers ? "worker" : "other"};
                  });
}

TEST(Completion, OffersCommandsFlagsAndValues) {
  EXPECT_EQ(completed({"unc"}), "uncordon\tSend a worker jobs again, after cordon or drain\n:4\n");
  EXPECT_TRUE(completed({}).starts_with("status\t"));
  EXPECT_EQ(completed({"get", "--no"}), "--no-headers\tLeave out the first line\n:4\n");
  EXPECT_EQ(completed({"status", "--no"}), ":4\n");
  EXPECT_EQ(completed({"explain", "-o", ""}), "json\nyaml\njsonpath=\n:4\n");
  EXPECT_EQ(completed({"drain", "--dry-run=s"}), "server\n:4\n");
  EXPECT_EQ(completed({"drain", "--dry-run", ""}), "worker\n:4\n");
  EXPECT_EQ(completed({"--kubeconfig", ""}), ":0\n");
}

TEST(Completion, LooksNamesUpWhereTheLineSoFarPoints) {
  EXPECT_EQ(completed({"-n", "get", "logs", "-f", "--context=/hub", "j"}), "job/in-get/hub\n:4\n");
}

}  // namespace
}  // namespace kferry::kubectl
