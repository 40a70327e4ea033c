// The logs that the page follows. Each is read as by `logs -f`, on a thread of its own, for as
// long as the page asks for more.
#pragma once

#include <mutex>

#include "manager/kubectl/cli/session.h"

namespace kferry::kubectl::console {

// The end of one log. One thread may write while another reads.
class LogBuffer {
 public:
  static constexpr size_t kMostBytes = size_t{1} << 20;
  // Longer than the minute for which a browser lets a hidden page's timers wait.
  static constexpr Duration kKeptFor = 90s;

  void append(std::string_view bytes);
  void remark(std::string_view text);
  void end(const Result<void>& outcome);
  // With `data` in base64, the offset to ask for `next`, and how many bytes were `skipped`.
  Json read(size_t offset);
  void abandon();
  bool is_wanted() const;

 private:
  using Clock = std::chrono::steady_clock;

  mutable std::mutex mutex_;
  std::string bytes_;
  size_t dropped_ = 0;
  std::string remark_;
  std::optional<Result<void>> outcome_;
  Clock::time_point wanted_until_ = Clock::now() + kKeptFor;
};

// For the server's thread alone.
class LogFeeds {
 public:
  static constexpr size_t kMostFeeds = 16;

  explicit LogFeeds(Options options) : options_(std::move(options)) {}

  // Takes `namespace` and `workload`, and perhaps `pod` and `container`. Gives an `id`.
  Result<Json> open(const Json& input);
  // Takes `id` and `offset`.
  Result<Json> read(const Json& input);
  Result<Json> close(const Json& input);

 private:
  const Options options_;
  std::map<std::string, std::shared_ptr<LogBuffer>> buffers_;
  int64_t opened_ = 0;
};

}  // namespace kferry::kubectl::console
