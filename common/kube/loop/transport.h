// HTTP to one API server, as an interface so that tests can supply their own.
#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/base/json.h"
#include "common/kube/loop/clock.h"

namespace kferry::kube {

// Watches have connections of their own: the server drops a watch that has to share with a burst
// of writes. And for each event libcurl visits every exchange on the connection, so where there are
// many watches, the few that every job changes are kept apart.
//
// Own is no pool, but a new HTTP/1.1 connection for a request without a body. After a 200 or a 101
// it is the caller's, who reads it at their own pace.
enum class ConnectionPool { Calls, Watches, BusyWatches, Own };

// The API server answers this at once, however long other requests wait in its queues.
constexpr std::string_view kProbePath = "/livez";

class Connection;
class Decoder;
// By their names in lower case.
using Headers = std::multimap<std::string, std::string, std::less<>>;

struct Request {
  std::string_view method = "GET";
  std::string path;  // With its query.
  std::string_view content_type;
  std::string body;
  ConnectionPool pool = ConnectionPool::Calls;
  // To an eviction, 429 is a disruption budget's answer, and the decision is to be made again.
  bool waits_out_429 = true;
  Headers headers;  // Only on its own connection.
  // If the answer has objects for a cache.
  std::shared_ptr<Decoder> decoder;
};

struct Response {
  int status = 0;
  std::string body;
  Duration retry_after{};
  // Only on its own connection, whose next byte is the first after the headers.
  Headers headers;
  std::shared_ptr<Connection> connection;
  // In place of the body, from a transport that has parsed it on another thread.
  std::optional<Result<Json>> document;
};

// The next part of a stream: its bytes, or from such a transport the lines that they complete.
struct Piece {
  Piece(std::convertible_to<std::string_view> auto&& text) : bytes(text) {}
  explicit Piece(std::span<const Result<Json>> parsed) : documents(parsed) {}

  std::string_view bytes;
  std::span<const Result<Json>> documents;
};

// Either callback may destroy the exchange's handle.
struct Receiver {
  // If set, takes the body of a 200 as it arrives, beginning with an empty piece for the headers.
  std::function<void(const Piece& piece)> on_data;
  std::function<void(Result<Response>)> on_done;
};

class Transport {
 public:
  virtual ~Transport() = default;
  // Never calls back before it returns, and has no deadline of its own.
  [[nodiscard]] virtual Handle send(Request request, Receiver receiver) = 0;
  // Later exchanges of this pool get new connections; those under way keep theirs.
  virtual void renew(ConnectionPool pool) = 0;
  // If not, its watches need neither probes nor deadlines. A replay of months would be all probes.
  virtual bool can_fall_silent() const { return true; }
};

}  // namespace kferry::kube
