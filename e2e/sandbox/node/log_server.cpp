#include "e2e/sandbox/node/log_server.h"

#include <algorithm>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <filesystem>

#include "common/serve/certificates.h"
#include "common/serve/stream_server.h"

namespace kferry::node {
namespace {

using kube::Task;

class LogReader {
 public:
  LogReader(const kube::Clock& clock, const FindPod& find, const serve::HttpRequest& request)
      : clock_(clock), find_(find), request_(request), path_(request.path) {
    look();
    const bool wants_previous = request.parameter("previous") == "true";
    if (runs_.size() > (wants_previous ? 1 : 0)) run_ = runs_.size() - (wants_previous ? 2 : 1);
    if (run_) all_ = printed_by(container_, runs_[*run_], told_to_finish_);
    if (const auto seconds = parse_integer(request.parameter("sinceSeconds")))
      since_ = clock.now().wall - std::chrono::seconds(*seconds);
    since_ = parse_time(request.parameter("sinceTime")).value_or(since_);
  }

  bool has_log() const { return run_.has_value(); }

  Task<> send_to(kube::Connection* caller) {
    if (!co_await caller->write(
            "HTTP/1.1 200 OK\r\nconnection: close\r\ntransfer-encoding: chunked\r\n\r\n"))
      co_return;
    boost::asio::steady_timer timer(co_await boost::asio::this_coro::executor);
    for (size_t sent = 0; *run_ < runs_.size(); look()) {
      const WallTime now = clock_.now().wall;
      const Run run = runs_[*run_];
      const std::span<const Printed> printed(all_.begin(),
                                             std::ranges::upper_bound(all_, now, {}, &Printed::at));
      int64_t to_skip = lines_before_tail(printed);
      for (; sent < printed.size(); ++sent) {
        if (!co_await send_lines(caller, &printed[sent], sent, to_skip)) co_return;
        to_skip -= printed[sent].output.lines;
      }
      if (request_.parameter("follow") != "true" || run.ends <= now) break;
      timer.expires_after(200ms);
      co_await timer.async_wait(boost::asio::use_awaitable);
    }
    co_await caller->write("0\r\n\r\n");
  }

 private:
  // The path ends in the namespace, the Pod and the container.
  void look() {
    const auto [pod, history] =
        find_({path_.parent_path().parent_path().filename(), path_.parent_path().filename()});
    // Reading a long script again for each reader would cost more than the API servers do.
    if (pod != nullptr && pod->meta.version == version_) return;
    runs_.clear();
    if (pod == nullptr || (!uid_.empty() && uid_ != pod->meta.uid)) return;
    uid_ = pod->meta.uid;
    version_ = pod->meta.version;
    told_to_finish_ = history->told_to_finish;
    std::tie(container_, runs_) =
        runs_of(*pod, *history, path_.filename().string(), clock_.now().wall);
    if (run_ && *run_ < runs_.size()) all_ = printed_by(container_, runs_[*run_], told_to_finish_);
  }

  int64_t lines_before_tail(std::span<const Printed> printed) {
    const std::optional<int64_t> tail = parse_integer(request_.parameter("tailLines"));
    if (std::exchange(has_begun_, true) || !tail) return 0;
    int64_t lines = -*tail;
    for (const Printed& each : printed) lines += each.output.lines;
    return lines;
  }

  Task<bool> send_lines(kube::Connection* caller, const Printed* printed, size_t ordinal,
                        int64_t to_skip) {
    constexpr size_t kChunkBytes = size_t{64} << 10;
    const Output& output = printed->output;
    // As on a real node, lines differ in their nanoseconds.
    const std::string stamp =
        request_.parameter("timestamps") != "true"
            ? ""
            : fmt::format("{}.{:03}{:06}Z ", format_time(printed->at).substr(0, 19),
                          (printed->at - whole_seconds(printed->at)).count(), ordinal);
    std::string chunk;
    for (int64_t line = std::max<int64_t>(to_skip, 0) + 1;
         printed->at >= since_ && line <= output.lines; ++line) {
      chunk.append(stamp).append(output.text ? *output.text : std::to_string(line)) += '\n';
      if (chunk.size() < kChunkBytes && line < output.lines) continue;
      if (!co_await caller->write(fmt::format("{:x}\r\n{}\r\n", chunk.size(), chunk)))
        co_return false;
      chunk.clear();
    }
    co_return true;
  }

  const kube::Clock& clock_;
  const FindPod& find_;
  const serve::HttpRequest& request_;
  std::filesystem::path path_;
  std::string uid_;
  uint64_t version_ = 0;
  std::vector<Printed> all_;  // Of the run, with what is yet to come.
  Json container_;
  std::vector<Run> runs_;
  std::optional<size_t> run_;
  WallTime told_to_finish_;
  WallTime since_;
  bool has_begun_ = false;
};

Task<std::optional<serve::HttpResponse>> serve_log(const kube::Clock* clock, FindPod find,
                                                   const serve::HttpRequest* request,
                                                   kube::Connection* caller) {
  using boost::asio::experimental::awaitable_operators::operator||;
  LogReader reader(*clock, find, *request);
  if (!reader.has_log()) co_return serve::HttpResponse{400, "the container has no such run"};
  std::array<char, 1> nothing{};
  co_await (reader.send_to(caller) || caller->read(nothing));
  co_return std::nullopt;
}

}  // namespace

LogServer::LogServer(kube::Loop& loop, FindPod find)
    : streams_(std::make_unique<serve::StreamServer>(
          loop, std::bind_front(serve_log, &loop, std::move(find)))) {
  const std::vector<std::string> hosts{"127.0.0.1"};
  const auto refuse = [](const serve::HttpRequest& /*request*/) {
    return serve::HttpResponse{400, "a simulated node runs nothing, and serves only logs"};
  };
  listener_ =
      serve::HttpServer::listen(loop, {.host = hosts[0]}, serve::HttpServer::Tls::On, refuse)
          .value();
  const serve::Certificates certificates = serve::renew({}, hosts, loop.now().wall).value();
  listener_->use_certificate(certificates.serving, certificates.serving_key).value();
  listener_->hand_over("/containerLogs/", *streams_);
}

LogServer::~LogServer() = default;

}  // namespace kferry::node
