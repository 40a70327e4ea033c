// What a scenario has measured, as the file that it leaves for the report.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/json.h"

namespace kferry::bench {

// The rows that contenders are compared by.
namespace row {
constexpr std::string_view kSection = "Side by side";
constexpr std::string_view kStart = "Submit on the hub to unsuspended on a worker (ms)";
constexpr std::string_view kFinish = "Finished on the worker to Complete on the hub (ms)";
constexpr std::string_view kThroughput = "Burst, submit to cleaned up (Jobs a second)";
constexpr std::string_view kWrites = "API writes per Job";
constexpr std::string_view kCpu = "CPU of the three daemons per Job (ms)";
constexpr std::string_view kMemory = "Hub's peak memory with pending Jobs (MiB)";
constexpr std::string_view kDistance = "Burst with the delay, against without";
constexpr std::string_view kFleetCpu = "Decision thread's CPU per Job, against the small fleet";
constexpr std::string_view kFleetTurn = "Longest turn, against the small fleet";
}  // namespace row

struct Summary {
  static Summary of(std::vector<double> samples);

  double least = 0;
  double lower_quartile = 0;
  double median = 0;
  double upper_quartile = 0;
  // By rank, so with under 100 samples it is the greatest.
  double p99 = 0;
  double greatest = 0;
};

struct Figure {
  std::string contender;
  std::string section;
  std::string name;  // With its unit.
  std::vector<double> samples;
  // What the median should not exceed.
  std::optional<double> limit;
};

class Figures {
 public:
  explicit Figures(std::string contender = "") : contender_(std::move(contender)) {}

  // A further sample, if there is such a figure already.
  void add(std::string_view section, std::string_view name, double sample,
           std::optional<double> limit = {});
  // Appends what encode() made.
  Result<void> take(const Json& encoded);
  Json encode() const;

  const std::vector<Figure>& all() const { return all_; }
  const Figure* find(std::string_view contender, std::string_view section,
                     std::string_view name) const;
  // In the order of their first figures.
  std::vector<std::string> contenders() const;

 private:
  std::string contender_;
  std::vector<Figure> all_;
};

// With about three significant digits, and no exponent.
std::string rounded(double value);
// Throws std::runtime_error.
void save(const std::string& path, std::string_view text);

}  // namespace kferry::bench
