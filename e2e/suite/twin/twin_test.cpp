// The same random manifests and steps, in a plain cluster and through the hub. See
// docs/internals/twin-test.md.
#include <cstdlib>
#include <list>

#include "e2e/harness/fixture.h"
#include "e2e/suite/twin/case_run.h"

namespace kferry::e2e::twin {
namespace {

constexpr size_t kSideBySide = 15;

std::optional<uint32_t> chosen(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr || *text == '\0') return std::nullopt;
  const std::optional<int64_t> number = parse_integer(text);
  if (!number || !std::in_range<uint32_t>(*number)) {
    fail(fmt::format("{} must be a number, not '{}'", variable, text));
  }
  return static_cast<uint32_t>(*number);
}

class Twin : public Fixture {
 protected:
  // Returns how many passed.
  uint32_t run_cases(uint32_t seed, uint32_t first, uint32_t count, const Clusters& clusters) {
    std::list<CaseRun> runs;
    uint32_t started = 0;
    uint32_t passed = 0;
    while (started < count || !runs.empty()) {
      while (started < count && runs.size() < kSideBySide) {
        runs.emplace_back(draw_case(seed, first + started++), clusters);
      }
      const size_t seen = versions_seen();
      for (CaseRun& each : runs) {
        each.advance();
        if (each.passed()) ++passed;
      }
      if (runs.remove_if([](const CaseRun& each) { return each.ended(); }) > 0) continue;
      // The limit is for deadlines, and for steps that change nothing.
      wait_until([&] { return versions_seen() != seen; }, 200ms);
    }
    return passed;
  }

  size_t versions_seen() const {
    return hub.recorder().versions_seen() + worker1.recorder().versions_seen() +
           worker2.recorder().versions_seen();
  }
};

TEST_F(Twin, WorkGoesThroughTheHubAsItDoesInAPlainCluster) {
  if (hub.minor_version() < 34)
    GTEST_SKIP() << "The model is of the Job controller of Kubernetes 1.34";
  const uint32_t seed = chosen("KFERRY_TWIN_SEED").value_or(1);
  const std::optional<uint32_t> only = chosen("KFERRY_TWIN_ONLY");
  const uint32_t count = only ? 1 : chosen("KFERRY_TWIN_CASES").value_or(30);
  const bool control = chosen("KFERRY_TWIN_CONTROL").value_or(0) != 0;
  add_namespace(worker2);
  add_queue(worker1, {.cpu = "16"});
  federate({.clusters = {"worker-1"}, .queue = {.cpu = "16"}});
  await_set_up();

  const Clusters clusters{.plain = worker2, .front = control ? worker1 : hub, .real = worker1};
  EXPECT_EQ(run_cases(seed, only.value_or(0), count, clusters), count);
}

}  // namespace
}  // namespace kferry::e2e::twin
