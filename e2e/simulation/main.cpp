// kferry-simulation: runs the shipped daemons through stories of faults, each made from a seed.
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "common/api/meta.h"
#include "e2e/simulation/simulation.h"

namespace kferry::simulation {
namespace {

constexpr int64_t kRepeatEvery = 20;
// Fewer cannot be expected to show everything.
constexpr int64_t kSeedsForCoverage = 1000;

std::array<char, 64> last_words;
size_t last_words_size = 0;

void name_seed_and_die(int signal) {
  std::signal(signal, SIG_DFL);
  if (write(STDERR_FILENO, last_words.data(), last_words_size) >= 0) std::raise(signal);
}

Report run(int64_t seed, bool aloud, bool tries = false) {
  last_words_size =
      fmt::format_to_n(last_words.data(), last_words.size(), "seed {} crashed\n", seed).size;
  return simulate(static_cast<uint64_t>(seed), aloud, tries);
}

bool passed(int64_t seed, const Report& report) {
  if (!report.violation) return true;
  fmt::print("seed {} breaks \"{}\" at {}: {}\n", seed, report.violation->invariant,
             format_duration(report.length), report.violation->detail);
  std::fflush(stdout);
  return false;
}

int run_many(int64_t first, int64_t last) {
  const auto began = std::chrono::steady_clock::now();
  std::map<std::string_view, int64_t> stories_with;
  int64_t failures = 0;
  Duration simulated{};
  for (int64_t seed = first; seed <= last; ++seed) {
    const bool repeats = seed % kRepeatEvery == 0;
    Report report = run(seed, false, repeats);
    if (repeats && run(seed, false).digest != report.digest) {
      report.violation = {"replay", "a run with tries and one without had different histories"};
    }
    if (!passed(seed, report)) ++failures;
    for (const auto& [kind, count] : report.tally) ++stories_with[kind];
    simulated += report.length;
  }
  const int64_t seeds = last - first + 1;
  bool covered = true;
  for (const std::string_view kind : kExpected) {
    const bool missing = stories_with[kind] == 0 && seeds >= kSeedsForCoverage;
    fmt::print("{:7} {}{}\n", stories_with[kind], kind, missing ? ": NEVER OCCURRED" : "");
    covered = covered && !missing;
  }
  const auto took = std::chrono::steady_clock::now() - began;
  fmt::print("{} of {} seeds failed; {} simulated hours in {} s\n", failures, seeds, simulated / 1h,
             took / 1s);
  return failures == 0 && covered ? 0 : 1;
}

// A change that is to alter no behaviour must leave these as they were.
int print_digests(int64_t first, int64_t last) {
  for (int64_t seed = first; seed <= last; ++seed)
    fmt::print("{} {:016x}\n", seed, run(seed, false).digest);
  return 0;
}

int run_command(std::string_view flag, std::string_view value) {
  if (const auto seed = parse_integer(value); seed && flag == "--seed") {
    return passed(*seed, run(*seed, true)) ? 0 : 1;
  }
  if (const size_t dots = value.find(".."); dots != std::string_view::npos) {
    const auto first = parse_integer(value.substr(0, dots));
    const auto last = parse_integer(value.substr(dots + 2));
    const bool is_range = first && last && *first <= *last;
    if (is_range && flag == "--seeds") return run_many(*first, *last);
    if (is_range && flag == "--digests") return print_digests(*first, *last);
  }
  fmt::print(stderr,
             "usage: kferry-simulation --seed N        print one run and the daemons' log\n"
             "       kferry-simulation --seeds A..B    run many, and print those that fail\n"
             "       kferry-simulation --digests A..B  print a digest of each history\n");
  return 2;
}

}  // namespace
}  // namespace kferry::simulation

// NOLINTNEXTLINE(bugprone-exception-escape): only a bug throws, and the abort names the seed.
int main(int argc, char** argv) {
  using namespace kferry::simulation;
  std::signal(SIGABRT, name_seed_and_die);
  std::signal(SIGSEGV, name_seed_and_die);
  return argc == 3 ? run_command(argv[1], argv[2]) : run_command("", "");
}
