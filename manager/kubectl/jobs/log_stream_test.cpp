#include "manager/kubectl/jobs/log_stream.h"

#include <gtest/gtest.h>

#include "manager/kubectl/cli/worker_access.h"
#include "manager/report/testing/sample_jobs.h"

namespace kferry::kubectl {
namespace {

using namespace testing;
using Sources = std::vector<LogSource>;

Document pod_in(std::string_view name, std::string_view phase, std::string_view state) {
  return Document::decode(yaml(fmt::format(R"(
metadata: {{name: {}}}
spec: {{initContainers: [{{name: fetch}}], containers: [{{name: main}}, {{name: side}}]}}
status:
  phase: {}
  initContainerStatuses: [{{name: fetch, state: {{terminated: {{}}}}}}]
  containerStatuses: [{{name: main, state: {{{}: {{}}}}}}, {{name: side, state: {{waiting: {{}}}}}}])",
                                           name, phase, state)));
}

TEST(LogSources, AreContainersThatHaveStarted) {
  const std::vector pods{pod_in("a", "Pending", "waiting"), pod_in("b", "Failed", "terminated"),
                         pod_in("c", "Running", "running")};
  EXPECT_EQ(choose_sources(pods, {}), (Sources{{"c", "main"}}));
  EXPECT_EQ(choose_sources(pods, {.all_pods = true}), (Sources{{"c", "main"}, {"b", "main"}}));
  EXPECT_EQ(choose_sources(pods, {.all_containers = true}),
            (Sources{{"c", "fetch"}, {"c", "main"}}));
  EXPECT_EQ(choose_sources(pods, {.container = "side"}), Sources{});
  EXPECT_EQ(choose_sources({}, {.container = "any"}), Sources{});
  EXPECT_EQ(choose_sources(pods, {.container = "x"}).error().message,
            "pod/c has no container \"x\"; it has fetch, main, side");
}

TEST(LogSources, OfAFinishedJobAreWhatDecidedItsEnd) {
  const std::vector pods{pod_in("a", "Failed", "terminated"),
                         pod_in("b", "Succeeded", "terminated"), pod_in("c", "Failed", "waiting")};
  EXPECT_EQ(choose_sources(pods, {}), (Sources{{"b", "main"}}));
  EXPECT_EQ(choose_sources(pods, {}, {"c", "fetch"}), (Sources{{"c", "fetch"}}));
  EXPECT_EQ(choose_sources(pods, {}, {"a", ""}), (Sources{{"a", "main"}}));
  EXPECT_EQ(choose_sources(pods, {.container = "main"}, {"a", "fetch"}), (Sources{{"a", "main"}}));
}

TEST(LogPosition, GoesOnAtTheByteWhereALogBrokeOff) {
  const std::string log =
      "2026-01-01T00:00:01.5Z one\n2026-01-01T00:00:02.000000001Z two words\n"
      "2026-01-01T08:00:02.000000001+08:00 \n2026-01-01T00:00:02.25Z 10%\r20%\n";
  for (const bool with_timestamps : {false, true}) {
    for (size_t cut = 0; cut <= log.size(); ++cut) {
      LogPosition position;
      std::string printed = position.feed(log.substr(0, cut), with_timestamps);
      const bool is_past_first_second = position.resume() > parse_time("2026-01-01T00:00:01Z");
      for (const char byte : log.substr(is_past_first_second ? log.find('\n') + 1 : 0))
        printed += position.feed({&byte, 1}, with_timestamps);
      EXPECT_EQ(printed, with_timestamps ? log : "one\ntwo words\n\n10%\r20%\n") << cut;
    }
  }
  EXPECT_EQ(LogPosition().feed("unable to retrieve logs\n", false), "unable to retrieve logs\n");
}

TEST(LogSources, AreNotThoseOfAnEarlierJobOfTheSameName) {
  const Workload workload = Workload::decode(of_job("a"));
  const Meta owned{.controller = Owner{.kind = "Job", .name = "a"}};
  Meta earlier = owned;
  earlier.annotations["kueue.x-k8s.io/workload"] = "job-a-earlier";
  EXPECT_TRUE(is_pod_of(workload, owned));
  EXPECT_TRUE(is_pod_of(workload, {.annotations = {{"kueue.x-k8s.io/workload", "job-a"}}}));
  EXPECT_FALSE(is_pod_of(workload, earlier));
  EXPECT_FALSE(is_pod_of(workload, {.key = {.name = "a"}}));
}

TEST(LogFilter, PassesBytesToAPipeAsTheyAre) {
  EXPECT_EQ(LogFilter("", LogFilter::Output::Pipe).feed("\x1b[2J\xff half"), "\x1b[2J\xff half");
}

TEST(LogFilter, PrefixesWholeLines) {
  LogFilter filter("[a] ", LogFilter::Output::Pipe);
  EXPECT_EQ(filter.feed("one\ntw"), "[a] one\n");
  EXPECT_EQ(filter.feed("o\n\nthree"), "[a] two\n[a] \n");
  EXPECT_EQ(filter.finish(), "[a] three\n");
}

TEST(LogFilter, LetsOnlyColoursSteerATerminalWhereverThePiecesAreCut) {
  const std::string log = "\x1b[1;31mred\x1b[0m\t£ü\r\n\x1b[2J\x1b]0;title\x07";
  for (size_t cut = 0; cut <= log.size(); ++cut) {
    LogFilter filter("", LogFilter::Output::Terminal);
    std::string shown = filter.feed(log.substr(0, cut));
    shown += filter.feed(log.substr(cut));
    EXPECT_EQ(shown, "\x1b[1;31mred\x1b[0m\t£ü\r\n\\x1b[2J\\x1b]0;title\\x07");
  }
}

TEST(WorkerContext, IsTheOneNamedLikeTheWorker) {
  const std::vector<std::string> contexts{"kind-east", "east",    "kind-west",
                                          "northwest", "a-south", "b-south"};
  EXPECT_EQ(context_for("east", contexts), "east");
  EXPECT_EQ(context_for("west", contexts), "kind-west");
  EXPECT_EQ(context_for("south", contexts), "");
  EXPECT_EQ(context_for("north", contexts), "");
}

}  // namespace
}  // namespace kferry::kubectl
