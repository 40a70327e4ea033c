#include "manager/kubectl/jobs/log_reading.h"

#include "common/base/text.h"
#include "common/kube/credentials/url.h"

namespace kferry::kubectl {
namespace {

std::string prefix_of(const LogSource& source, const Style& style) {
  return style.paint(Tone::Faint,
                     printable(fmt::format("[pod/{}/{}]", source.pod, source.container))) +
         " ";
}

}  // namespace

LogReading::LogReading(Session& session, LogSource source, std::string query, bool has_prefix)
    : session_(session),
      source_(std::move(source)),
      query_(std::move(query)),
      filter_(has_prefix ? prefix_of(source_, session.style) : "", session.log_output.is_terminal
                                                                       ? LogFilter::Output::Terminal
                                                                       : LogFilter::Output::Pipe) {}

void LogReading::open(const PodAccess& access, kube::Transport& transport) {
  const Options& options = session_.options;
  // The server that it came from may be gone by the time of an error.
  const auto failed = [name = access.server->name(), this](Error error) {
    return within(fmt::format("cannot read the log of pod/{} on {}", source_.pod, name),
                  std::move(error))
        .error();
  };
  const auto end = [this, failed](Result<kube::Response> response) {
    if (!response) {
      error_ = failed(response.error());
    } else if (response->status != 200) {
      const Result<Json> status = kube::interpret(*response);
      error_ = failed(status ? kube::error_of(response->status, {}) : status.error());
      is_refused_ = response->status == 401 || response->status == 403 || response->status == 429;
    }
    deadline_.reset();
    exchange_.reset();
  };
  const auto on_data = [this](const kube::Piece& next) {
    const std::string_view piece = next.bytes;
    deadline_.reset();
    has_begun_ = true;
    has_had_data_ = has_had_data_ || !piece.empty();
    session_.log_output.write(follows_
                                  ? filter_.feed(position_.feed(piece, session_.options.timestamps))
                                  : filter_.feed(piece));
  };
  error_.reset();
  has_had_data_ = false;
  // No line has come to go on from, and those since the first reading are wanted.
  const SteadyTime now = session_.loop.now().steady;
  if (first_opened_ && has_begun_)
    query_ = fmt::format("&sinceSeconds={}", (now - *first_opened_) / 1s + 1);
  if (!first_opened_ && query_.contains("tailLines=0")) first_opened_ = now;
  const Duration timeout = access.server->timeout();
  deadline_ = session_.loop.after(timeout, [end, timeout] {
    end(std::unexpected(
        Error{Failure::Unavailable, "no answer within " + format_duration(timeout)}));
  });
  const std::optional<WallTime> since = position_.resume();
  exchange_ = transport.send(
      {.path = fmt::format("{}/log?container={}&follow={}&previous={}&timestamps={}{}",
                           access.path_of({session_.ns, source_.pod}),
                           kube::url_escape(source_.container), follows_, options.previous,
                           follows_ || options.timestamps,
                           since ? "&sinceTime=" + kube::url_escape(format_time(*since)) : query_),
       .pool = kube::ConnectionPool::Watches},
      {.on_data = on_data, .on_done = end});
}

void LogReading::close() {
  deadline_.reset();
  exchange_.reset();
  session_.log_output.write(filter_.finish());
}

}  // namespace kferry::kubectl
