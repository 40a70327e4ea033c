// kferry-bench: the steps that e2e/bench/run is made of. See docs/internals/performance.md.
#include <algorithm>
#include <array>
#include <cstdio>

#include "common/base/text.h"
#include "common/kube/loop/log.h"
#include "e2e/bench/report.h"
#include "e2e/bench/trial.h"

namespace kferry::bench {
namespace {

using Words = std::span<const std::string>;

constexpr std::string_view kUsage = R"(Usage: kferry-bench COMMAND

  sizes [SIZE=N]...                             check these sizes, or list them all
  measure FILE CONTENDER SCENARIO|SIZE=N...     run scenarios in the current sandbox
  report FOLDER FILE...                         print the tables; write them and a plot to FOLDER
)";

struct Scenario {
  std::string_view name;
  void (*measure)(Trial&);
};

constexpr std::array kScenarios{
    Scenario{"latency", measure_latency}, Scenario{"burst", measure_burst},
    Scenario{"pending", measure_pending}, Scenario{"growth", measure_growth},
    Scenario{"restart", measure_restart}, Scenario{"workers", measure_workers},
    Scenario{"churn", measure_churn},     Scenario{"responsiveness", measure_responsiveness},
    Scenario{"streams", measure_streams}, Scenario{"distance", measure_distance},
    Scenario{"pods", measure_pods},       Scenario{"groups", measure_groups}};

void measure(const std::string& file, const std::string& contender, Words words) {
  std::vector<const Scenario*> scenarios;
  std::vector<std::string> sizes;
  for (const std::string& word : words) {
    const auto* found = std::ranges::find(kScenarios, word, &Scenario::name);
    if (found != kScenarios.end()) {
      scenarios.push_back(found);
    } else {
      sizes.push_back(word);
    }
  }
  Figures figures(contender);
  Trial trial(contender, must(Sizes::parse(sizes)), figures);
  for (const Scenario* scenario : scenarios) {
    fmt::print(stderr, "bench: {}: {}\n", printable(contender), scenario->name);
    try {
      scenario->measure(trial);
    } catch (const std::runtime_error& /*error*/) {
      // What was measured before the failure still stands.
      save(file, figures.encode().dump());
      throw;
    }
  }
  save(file, figures.encode().dump());
}

void report(const std::string& folder, Words files) {
  Figures figures;
  for (const std::string& file : files) {
    const Result<Json> json = Json::parse(must(kube::read_file(file)));
    const Result<void> taken = json ? figures.take(*json) : std::unexpected(json.error());
    if (!taken) throw std::runtime_error(file + ": " + taken.error().message);
  }
  const std::string text = as_text(figures);
  fmt::print("\n{}", text);
  save(folder + "/report.txt", text);
  save(folder + "/report.json", as_json(figures).dump() + "\n");
  if (const std::string plot = as_plot(figures); !plot.empty()) save(folder + "/report.svg", plot);
  if (const std::string plot = as_trace_plot(figures); !plot.empty())
    save(folder + "/trace.svg", plot);
}

int run(Words words) {
  const std::string command = words.empty() ? "" : words[0];
  if (command == "sizes") {
    must(Sizes::parse(words.subspan(1)));
    if (words.size() == 1) fmt::print("{}", Sizes::help());
  } else if (command == "measure" && words.size() >= 4) {
    measure(words[1], words[2], words.subspan(3));
  } else if (command == "report" && words.size() >= 3) {
    report(words[1], words.subspan(2));
  } else {
    fmt::print(stderr, "{}", kUsage);
    return 2;
  }
  return 0;
}

}  // namespace
}  // namespace kferry::bench

int main(int argc, char** argv) {
  try {
    kferry::log::configure(kferry::log::Level::Warn, kferry::log::Format::Text);
    return kferry::bench::run(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", kferry::printable(error.what()).c_str());
    return 1;
  }
}
