// kferry-simulated-bench: runs the shipped manager and agents on servers in memory.
#include <cstdio>

#include "common/base/text.h"
#include "common/kube/loop/log.h"
#include "e2e/bench/simulated/scenarios.h"

namespace kferry::bench {
namespace {

template <typename T>
T value_of(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

Figures measure(std::span<const std::string> words) {
  if (words.size() >= 2 && words[0] == "cost")
    return measure_cost(value_of(Sizes::parse(words.subspan(2))));
  if (words.size() >= 2 && words[0] == "fleet")
    return measure_fleet(value_of(Sizes::parse(words.subspan(2))));
  if (words.size() >= 5 && words[0] == "replay") {
    return replay(value_of(Trace::read(words[2])), value_of(Fleet::parse(words[3])), words[4],
                  value_of(Sizes::parse(words.subspan(5))));
  }
  throw std::runtime_error(
      "the arguments are cost|fleet FILE [SIZE=N]..., "
      "or replay FILE FOLDER FLEET CONTENDER [SIZE=N]...");
}

}  // namespace
}  // namespace kferry::bench

int main(int argc, char** argv) {
  using namespace kferry;
  try {
    log::configure(log::Level::Warn, log::Format::Text);
    const std::vector<std::string> words(argv + 1, argv + argc);
    const bench::Figures figures = bench::measure(words);
    bench::save(words[1], figures.encode().dump());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", printable(error.what()).c_str());
    return 1;
  }
}
