// One container's log on its way to the session's output.
#pragma once

#include "manager/kubectl/jobs/job_pods.h"
#include "manager/kubectl/jobs/log_stream.h"

namespace kferry::kubectl {

class LogReading {
 public:
  // `query` has what limits the first reading, such as tailLines.
  LogReading(Session& session, LogSource source, std::string query, bool has_prefix);

  // Also once more, to follow it on from where it has stopped.
  void open(const PodAccess& access, kube::Transport& transport);
  void close();

  bool is_open() const { return exchange_ != nullptr; }
  bool has_begun() const { return has_begun_; }
  // Of the last reading.
  bool has_had_data() const { return has_had_data_; }
  const std::optional<Error>& error() const { return error_; }
  // That error is one that asking again would not mend.
  bool is_refused() const { return is_refused_; }

 private:
  Session& session_;
  LogSource source_;
  std::string query_;
  const bool follows_ = session_.options.follow && !session_.options.previous;
  LogFilter filter_;
  LogPosition position_;
  bool has_begun_ = false;
  bool has_had_data_ = false;
  std::optional<SteadyTime> first_opened_;
  std::optional<Error> error_;
  bool is_refused_ = false;
  kube::Handle deadline_;
  kube::Handle exchange_;
};

}  // namespace kferry::kubectl
