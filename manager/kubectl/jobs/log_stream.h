// Which containers `kubectl kferry logs` reads, and what becomes of their bytes.
#pragma once

#include "common/api/queues.h"
#include "common/api/workload.h"
#include "manager/kubectl/cli/options.h"

namespace kferry::kubectl {

// Whether the Pod, in the cluster where the Workload runs, is one of its own.
bool is_pod_of(const Workload& workload, const Meta& pod);

struct LogSource {
  std::string pod;
  std::string container;

  bool operator==(const LogSource&) const = default;
};

// Empty if no container that is asked for has started. Without --all-pods they are of one Pod: a
// running one before one that succeeded, before any other, and then the first by name. The
// container that `failed` names goes before all of these.
Result<std::vector<LogSource>> choose_sources(std::vector<Document> pods, const Options& options,
                                              const LogSource& failed = {});

// Lets a log that is read with timestamps go on, after a break, at the very byte where it stopped.
class LogPosition {
 public:
  // For the next reading. Nothing before the first line.
  std::optional<WallTime> resume();
  // What is new in it, with or without the timestamps.
  std::string feed(std::string_view piece, bool keeps_timestamps);

 private:
  using Stamp = std::pair<WallTime, std::string>;  // Seconds, and nine digits more.

  void begin_line(std::string_view text);

  std::optional<Stamp> latest_;
  size_t bytes_at_latest_ = 0;  // In the lines that have that stamp.
  size_t bytes_to_skip_ = 0;
  bool is_catching_up_ = false;

  // Of the line that is being read.
  std::string head_;
  bool has_head_ = false;
  bool has_stamp_ = false;
  bool is_at_latest_ = false;
};

// Turns the pieces of one log into what is printed.
class LogFilter {
 public:
  // On a terminal, colours pass and other control sequences are escaped.
  enum class Output { Pipe, Terminal };

  LogFilter(std::string prefix, Output output) : prefix_(std::move(prefix)), output_(output) {}

  // With a prefix only whole lines come out, so that several logs can share the output.
  std::string feed(std::string_view piece);
  std::string finish();

 private:
  std::string make_safe(std::string_view piece);

  std::string prefix_;
  Output output_;
  std::string sequence_;  // The start of one that is not complete yet.
  std::string line_;
};

}  // namespace kferry::kubectl
