// A request on a connection of its own. libcurl connects, through any proxy, and speaks TLS. It
// would not hand over a connection that it has spoken HTTP on, so Beast reads the answer's head.
#include <fcntl.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "common/base/text.h"
#include "common/kube/loop/connection.h"
#include "common/kube/loop/curl_easy.h"
#include "common/kube/loop/curl_multi.h"

namespace kferry::kube {
namespace {

using AnswerParser = boost::beast::http::response_parser<boost::beast::http::string_body>;

class OwnConnection final : public Connection,
                            public CurlMulti::Transfer,
                            public std::enable_shared_from_this<OwnConnection>,
                            private CurlEasy {
 public:
  OwnConnection(std::shared_ptr<Endpoint> endpoint, Request request, Receiver receiver)
      : CurlEasy(std::move(endpoint), ""),
        request_(std::move(request)),
        on_done_(std::move(receiver.on_done)) {
    set(CURLOPT_CONNECT_ONLY, 1L);
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    multi_->add(easy_, *this);
  }

  ~OwnConnection() override { multi_->remove(easy_); }

  // Unless the caller has the connection by now.
  void cancel() {
    if (!std::exchange(on_done_, nullptr)) return;
    boost::system::error_code ignored;
    socket_.close(ignored);
  }

  Task<size_t> read(std::span<char> buffer) override {
    if (unread_.empty()) co_return co_await receive(buffer);
    const size_t size = unread_.copy(buffer.data(), buffer.size());
    unread_.erase(0, size);
    co_return size;
  }

  Task<bool> write(std::string_view bytes) override {
    while (!bytes.empty()) {
      size_t size = 0;
      const CURLcode code = curl_easy_send(easy_, bytes.data(), bytes.size(), &size);
      if (code != CURLE_OK && (code != CURLE_AGAIN || !co_await ready(Socket::wait_write)))
        co_return false;
      bytes.remove_prefix(size);
    }
    co_return true;
  }

 private:
  using Socket = boost::asio::posix::stream_descriptor;
  static constexpr size_t kMaxRefusalBytes = size_t{64} << 10;

  void deliver() override {}
  bool outlasts_its_finish() const override { return true; }

  void finish(CURLcode code) override {
    // libcurl keeps its own descriptor.
    const int fd = code == CURLE_OK
                       ? fcntl(info<curl_socket_t>(CURLINFO_ACTIVESOCKET), F_DUPFD_CLOEXEC, 0)
                       : -1;
    const auto self = shared_from_this();
    if (fd < 0) {
      report(std::unexpected(
          Error{Failure::Unavailable, code == CURLE_OK ? "too many open files" : explain(code)}));
      return;
    }
    socket_.assign(fd);
    boost::asio::co_spawn(socket_.get_executor(), ask(),
                          [self](const std::exception_ptr& /*none*/, Result<Response> response) {
                            self->report(std::move(response));
                          });
  }

  void report(Result<Response> response) {
    if (on_done_) std::exchange(on_done_, nullptr)(std::move(response));
  }

  Task<bool> ready(Socket::wait_type direction) {
    boost::system::error_code error;
    co_await socket_.async_wait(direction,
                                boost::asio::redirect_error(boost::asio::use_awaitable, error));
    co_return !error;
  }

  Task<size_t> receive(std::span<char> buffer) {
    for (;;) {
      size_t size = 0;
      const CURLcode code = curl_easy_recv(easy_, buffer.data(), buffer.size(), &size);
      if (code != CURLE_AGAIN || !co_await ready(Socket::wait_read)) co_return size;
    }
  }

  std::string head() const {
    const ServerUrl& server = endpoint_->server;
    const std::string& name = endpoint_->credentials.tls_server_name;
    std::vector<std::string> lines = headers_for(endpoint_->credentials);
    for (const auto& [header, value] : request_.headers)
      lines.push_back(fmt::format("{}: {}", header, value));
    return fmt::format(
        "{} {}{} HTTP/1.1\r\nHost: {}\r\nConnection: {}\r\n{}\r\n\r\n", request_.method,
        server.prefix, request_.path,
        name.empty() || name.contains(':') ? server.authority() : name + ":" + server.port,
        request_.headers.contains("upgrade") ? "Upgrade" : "close", join(lines, "\r\n"));
  }

  // Says whether the parser has got further.
  Task<bool> parse_more(AnswerParser* parser) {
    std::array<char, 4096> piece{};
    for (boost::system::error_code error;;) {
      if (!unread_.empty()) {
        const size_t taken = parser->put(boost::asio::buffer(unread_), error);
        unread_.erase(0, taken);
        if (error != boost::beast::http::error::need_more) co_return !error;
      }
      const size_t size = co_await receive(piece);
      unread_.append(piece.data(), size);
      if (size == 0 || unread_.size() > kMaxRefusalBytes) co_return false;
    }
  }

  Task<Result<Response>> ask() {
    AnswerParser parser;
    parser.body_limit(UINT64_MAX);
    if (!co_await write(head()) || !co_await parse_more(&parser))
      co_return std::unexpected(
          Error{Failure::OutcomeUnknown, "the connection ended without an answer"});
    Response response{.status = static_cast<int>(parser.get().result_int())};
    for (const auto& field : parser.get())
      response.headers.emplace(lowercase(field.name_string()), field.value());
    if (response.status == 200 || response.status == 101) {
      response.connection = shared_from_this();
      co_return response;
    }
    // The parser would reserve whatever length is announced.
    bool has_more = parser.content_length().value_or(0) <= kMaxRefusalBytes;
    while (has_more && !parser.is_done() && parser.get().body().size() < kMaxRefusalBytes)
      has_more = co_await parse_more(&parser);
    response.body = std::move(parser.get().body());
    hide_token(response.body);
    co_return response;
  }

  std::shared_ptr<CurlMulti> multi_ = std::make_shared<CurlMulti>(endpoint_->loop);
  Socket socket_{endpoint_->loop.context()};
  Request request_;
  std::function<void(Result<Response>)> on_done_;
  std::string unread_;
};

struct OwnExchange final : Pending {
  explicit OwnExchange(std::shared_ptr<OwnConnection> its) : connection(std::move(its)) {}
  ~OwnExchange() override { connection->cancel(); }

  std::shared_ptr<OwnConnection> connection;
};

}  // namespace

Handle send_on_own_connection(std::shared_ptr<Endpoint> endpoint, Request request,
                              Receiver receiver) {
  return std::make_unique<OwnExchange>(std::make_shared<OwnConnection>(
      std::move(endpoint), std::move(request), std::move(receiver)));
}

}  // namespace kferry::kube
