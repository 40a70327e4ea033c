#include "manager/proxy/relay.h"

#include <algorithm>
#include <boost/asio/experimental/awaitable_operators.hpp>

#include "common/base/text.h"
#include "common/kube/credentials/url.h"

namespace kferry::proxy {
namespace {

// One TLS record.
constexpr size_t kRelayBytes = size_t{16} << 10;

// No other header passes, in either direction. Above all none that names a user.
kube::Headers passed_on(const kube::Headers& headers, std::span<const std::string_view> names) {
  kube::Headers kept = headers;
  std::erase_if(kept, [&](const auto& each) { return std::ranges::count(names, each.first) == 0; });
  return kept;
}

constexpr std::array<std::string_view, 6> kUpgradeHeaders{"upgrade",
                                                          "sec-websocket-key",
                                                          "sec-websocket-version",
                                                          "sec-websocket-protocol",
                                                          "sec-websocket-accept",
                                                          "x-stream-protocol-version"};
constexpr std::array<std::string_view, 2> kBodyHeaders{"content-length", "transfer-encoding"};

// `to` may be null.
Task<> copy_bytes(kube::Connection* from, kube::Connection* to) {
  std::vector<char> buffer(to != nullptr ? kRelayBytes : 1);
  while (const size_t size = co_await from->read(buffer)) {
    if (to != nullptr && !co_await to->write({buffer.data(), size})) break;
  }
}

}  // namespace

Task<kube::Response> open_stream(Worker* worker, const serve::HttpRequest* asked, std::string path,
                                 std::span<const std::string_view> parameters, bool upgrades) {
  std::vector<std::string> query;
  for (const auto& [name, value] : asked->query) {
    if (std::ranges::count(parameters, name) > 0)
      query.push_back(name + "=" + kube::url_escape(value));
  }
  const kube::Request request{
      .method = asked->method,
      .path = fmt::format("{}?{}", path, join(query, "&")),
      .pool = kube::ConnectionPool::Own,
      .headers = upgrades ? passed_on(asked->headers, kUpgradeHeaders) : kube::Headers()};
  Result<kube::Response> answer = co_await kube::await<kube::Response>([&](auto done) {
    return worker->client.transport().send(request, {.on_done = std::move(done)});
  });
  if (!answer) worker->refuse(answer.error());
  if (answer->status == (upgrades ? 101 : 200)) co_return std::move(*answer);
  const Result<Json> status = kube::interpret(*answer);
  const Error error = status ? kube::error_of(answer->status, {}) : status.error();
  if (upgrades && answer->status == 403) {
    throw Refusal(403,
                  fmt::format("{} has not opted in to exec and port-forward from the hub, which "
                              "takes hubAccess.exec in its agent's chart, or join --exec: {}",
                              worker->name, error.message));
  }
  // Such as a container that has yet to start.
  if (answer->status == 400 || answer->status == 404 || answer->status == 422)
    throw Refusal(answer->status == 404 ? 404 : 400, error.message);
  worker->refuse(error);
}

Task<> relay(kube::Response opened, kube::Connection* caller) {
  using boost::asio::experimental::awaitable_operators::operator||;
  const bool is_upgrade = opened.status == 101;
  std::string head = is_upgrade
                         ? "HTTP/1.1 101 Switching Protocols\r\nconnection: Upgrade\r\n"
                         : "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/plain\r\n";
  for (const auto& [name, value] : is_upgrade ? passed_on(opened.headers, kUpgradeHeaders)
                                              : passed_on(opened.headers, kBodyHeaders))
    head += fmt::format("{}: {}\r\n", name, value);
  if (!co_await caller->write(head + "\r\n")) co_return;
  // What the reader of a log sends would be taken for a request. It is read to see them leave.
  kube::Connection* worker = opened.connection.get();
  co_await (copy_bytes(worker, caller) || copy_bytes(caller, is_upgrade ? worker : nullptr));
}

}  // namespace kferry::proxy
