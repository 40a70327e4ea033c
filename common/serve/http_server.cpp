// Both servers, in one file since Beast is slow to compile.
#include "common/serve/http_server.h"
#include <algorithm>
#include <atomic>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <mutex>
#include <ranges>
#include <thread>

#include "common/base/text.h"
#include "common/kube/credentials/url.h"
#include "common/kube/loop/inbox.h"
#include "common/serve/stream_server.h"
#include "common/serve/tls.h"

namespace kferry::serve {

struct StreamServer::Shared {
  kube::Loop& loop;
  Handler handler;
  bool is_stopping = false;
  std::list<boost::asio::cancellation_signal> sessions;
};

namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::use_awaitable;
using asio::ip::tcp;
using boost::system::error_code;

constexpr size_t kMaxConnections = 512;
constexpr size_t kReadBytes = 16384;
constexpr uint32_t kMaxHeaderBytes = 128 << 10;
constexpr Duration kRequestDeadline = 15s;
// Longer than the API server keeps an idle connection, so that it is the one to close.
constexpr Duration kIdleDeadline = 120s;
constexpr Duration kAskAgain = 10ms;

// One connection.
struct Session final : kube::Connection {
  Session(tcp::socket socket, std::shared_ptr<asio::ssl::context> its_certificate)
      : tcp(std::move(socket)), certificate(std::move(its_certificate)) {
    if (certificate) tls.emplace(*tcp, *certificate);
  }

  // These two are only for TLS.
  kube::Task<size_t> read(std::span<char> into) override {
    if (buffer.size() > 0) {
      const size_t size = asio::buffer_copy(asio::buffer(into.data(), into.size()), buffer.data());
      buffer.consume(size);
      co_return size;
    }
    error_code error;
    co_return co_await tls->async_read_some(asio::buffer(into.data(), into.size()),
                                            asio::redirect_error(use_awaitable, error));
  }

  kube::Task<bool> write(std::string_view bytes) override {
    error_code error;
    co_await asio::async_write(*tls, asio::buffer(bytes),
                               asio::redirect_error(use_awaitable, error));
    co_return !error;
  }

  // It is made anew in place for another loop, under TLS that goes on.
  std::optional<beast::tcp_stream> tcp;
  std::shared_ptr<asio::ssl::context> certificate;
  std::optional<asio::ssl::stream<beast::tcp_stream&>> tls;
  beast::flat_buffer buffer;
};

// Anybody may send bodies, so all large ones together have only so much room.
class BodyRoom {
 public:
  static constexpr size_t kSmallBytes = size_t{128} << 10;
  static constexpr size_t kAllBytes = size_t{96} << 20;

  // Null if there is none.
  static std::unique_ptr<BodyRoom> take(size_t bytes) {
    std::unique_ptr<BodyRoom> room(new BodyRoom(bytes > kSmallBytes ? bytes : 0));
    return room->bytes_ == 0 || taken_ <= kAllBytes ? std::move(room) : nullptr;
  }
  ~BodyRoom() { taken_ -= bytes_; }
  BodyRoom(const BodyRoom&) = delete;
  BodyRoom& operator=(const BodyRoom&) = delete;

 private:
  explicit BodyRoom(size_t bytes) : bytes_(bytes) { taken_ += bytes; }

  static inline std::atomic<size_t> taken_ = 0;
  size_t bytes_;
};

struct Asked {
  HttpRequest request;
  unsigned version = 11;
  bool keeps_alive = false;
  std::shared_ptr<BodyRoom> room;
};

// Shared with the coroutines, which end on a later turn of their loop than the server does.
struct Shared {
  std::shared_ptr<asio::ssl::context> current_certificate() {
    const std::scoped_lock lock(certificate_mutex);
    return certificate;
  }

  tcp::acceptor acceptor;
  HttpServer::Tls tls;
  kube::Inbox to_connections;
  kube::Inbox to_handler;
  // It is locked only on the handler's loop, and goes with the server.
  std::weak_ptr<HttpServer::Handler> handler;
  HttpServer::Preparer prepare;
  std::mutex certificate_mutex;
  std::shared_ptr<asio::ssl::context> certificate;
  std::list<std::shared_ptr<Session>> sessions;
  std::string other_prefix;
  std::weak_ptr<StreamServer::Shared> other;
  std::atomic<bool> keeps_alive = true;
};

// All that crosses between a connection's loop and the handler's.
struct Question {
  HttpRequest request;
  std::optional<HttpResponse> response;
  asio::steady_timer* waiting = nullptr;
};

asio::awaitable<void> sleep_for(Duration time) {
  asio::steady_timer timer(co_await asio::this_coro::executor, time);
  co_await timer.async_wait(use_awaitable);
}

HttpRequest request_of(http::request<http::string_body>& message, Session& session) {
  const std::string target(message.target());
  const size_t mark = std::min(target.find('?'), target.size());
  HttpRequest request{.method = std::string(message.method_string()),
                      .path = target.substr(0, mark),
                      .body = std::move(message.body())};
  for (const auto& field : message)
    request.headers.emplace(lowercase(field.name_string()), field.value());
  std::string query = target.substr(std::min(mark + 1, target.size()));
  std::ranges::replace(query, '+', ' ');
  for (const auto& part : std::views::split(query, '&')) {
    const std::string_view pair(part);
    const size_t equals = std::min(pair.find('='), pair.size());
    request.query.emplace(kube::url_unescape(pair.substr(0, equals)),
                          kube::url_unescape(pair.substr(std::min(equals + 1, pair.size()))));
  }
  if (session.tls) request.certificates = certificates_of(session.tls->native_handle());
  return request;
}

// NOLINTBEGIN(cppcoreguidelines-avoid-reference-coroutine-parameters): a connection's completion
// handler keeps the server and the stream alive.

// Nothing if the request's time ends first. If the server goes, this is never resumed.
asio::awaitable<std::optional<HttpResponse>> ask_handler(Shared& server, HttpRequest request) {
  if (server.prepare) server.prepare(request);
  asio::steady_timer waiting(co_await asio::this_coro::executor,
                             asio::steady_timer::time_point::max());
  const auto question = std::make_shared<Question>(std::move(request), std::nullopt, &waiting);
  for (Duration& deferred = question->request.deferred; deferred < kRequestDeadline;
       deferred += kAskAgain) {
    server.to_handler.post([weak = server.handler, question, &back = server.to_connections] {
      const std::shared_ptr<HttpServer::Handler> handler = weak.lock();
      if (!handler) return;
      question->response = (*handler)(question->request);
      back.post([question] { question->waiting->cancel(); });
    });
    error_code cancelled;
    co_await waiting.async_wait(asio::redirect_error(use_awaitable, cancelled));
    if (question->response) break;
    co_await sleep_for(kAskAgain);
  }
  co_return std::move(question->response);
}

HttpResponse refusal_for(error_code error) {
  if (error != http::error::body_limit) return {400, error.message()};
  return {413, fmt::format("the body is larger than {} MiB\n", HttpServer::kMaxBodyBytes >> 20)};
}

// Closing with bytes unread would reset the connection, and what was sent last could be lost.
asio::awaitable<void> linger(Session& session) {
  session.tcp->socket().shutdown(tcp::socket::shutdown_send);
  session.tcp->expires_after(1s);
  for (;;) co_await session.tcp->async_read_some(session.buffer.prepare(kReadBytes), use_awaitable);
}

// In all of these, `stream` is the connection itself or TLS on top of it. I/O errors and deadlines
// are thrown by Asio, and end the connection.
template <typename Stream>
asio::awaitable<void> respond(Session& session, Stream& stream, const Asked& asked,
                              HttpResponse response) {
  http::response<http::string_body> message;
  message.version(asked.version);
  message.result(response.status);
  message.set(http::field::content_type, response.content_type);
  for (const auto& [name, value] : response.headers) message.set(name, value);
  message.keep_alive(asked.keeps_alive);
  message.body() = std::move(response.body);
  message.prepare_payload();
  session.tcp->expires_after(kRequestDeadline);
  co_await http::async_write(stream, message, use_awaitable);
  session.tcp->expires_after(kIdleDeadline);
}

template <typename Stream>
asio::awaitable<Asked> read_request(Session& session, Stream& stream) {
  beast::flat_buffer& buffer = session.buffer;
  // A request's time begins with its first byte.
  if (buffer.size() == 0)
    buffer.commit(co_await stream.async_read_some(buffer.prepare(kReadBytes), use_awaitable));
  session.tcp->expires_after(kRequestDeadline);
  http::request_parser<http::string_body> parser;
  parser.body_limit(HttpServer::kMaxBodyBytes);
  // The API server sends a header for each group of its user.
  parser.header_limit(kMaxHeaderBytes);
  error_code error;
  co_await http::async_read_header(stream, buffer, parser,
                                   asio::redirect_error(use_awaitable, error));
  std::shared_ptr<BodyRoom> room;
  if (!error)
    room = BodyRoom::take(parser.chunked() ? HttpServer::kMaxBodyBytes
                                           : parser.content_length().value_or(0));
  if (!error && !room) {
    HttpResponse busy{503, "too many large requests are under way\n"};
    co_await respond(session, stream, {}, std::move(busy));
    co_await linger(session);
  }
  if (!error && !parser.is_done())
    co_await http::async_read(stream, buffer, parser, asio::redirect_error(use_awaitable, error));
  if (!error) {
    co_return Asked{request_of(parser.get(), session), parser.get().version(), parser.keep_alive(),
                    std::move(room)};
  }
  room.reset();
  if (error.category() == make_error_code(http::error::bad_method).category()) {
    co_await respond(session, stream, {}, refusal_for(error));
    co_await linger(session);
  }
  throw boost::system::system_error(error);
}

asio::awaitable<void> serve_streams(StreamServer::Shared& server, Session& session, Asked asked) {
  session.tcp->socket().set_option(tcp::socket::keep_alive(true));
  for (;; asked = co_await read_request(session, *session.tls)) {
    session.tcp->expires_never();
    // Any other may begin a stream, which lasts.
    if (asked.request.method != "POST" || !asked.request.header("upgrade").empty()) {
      std::string().swap(asked.request.body);
      asked.room.reset();
    }
    session.buffer.shrink_to_fit();
    std::optional<HttpResponse> response = co_await server.handler(&asked.request, &session);
    if (!response) co_return co_await linger(session);
    asked.keeps_alive = asked.keeps_alive && response->keeps_connection;
    co_await respond(session, *session.tls, asked, std::move(*response));
    if (!asked.keeps_alive) co_return;
  }
}

// On the thread of the stream server.
void take_over(const std::shared_ptr<StreamServer::Shared>& server,
               const std::shared_ptr<Session>& session, Asked asked) {
  if (server->is_stopping) return;
  const auto signal = server->sessions.emplace(server->sessions.end());
  asio::co_spawn(server->loop.context(), serve_streams(*server, *session, std::move(asked)),
                 asio::bind_cancellation_slot(
                     signal->slot(), [server, session, signal](const std::exception_ptr& /*end*/) {
                       // Asio still uses the slot when this returns.
                       asio::post(server->loop.context(),
                                  [server, signal] { server->sessions.erase(signal); });
                     }));
}

void move_to(const std::shared_ptr<StreamServer::Shared>& other,
             const std::shared_ptr<Session>& session, Asked asked) {
  const tcp protocol = session->tcp->socket().local_endpoint().protocol();
  const tcp::socket::native_handle_type fd = session->tcp->socket().release();
  session->tcp.emplace(other->loop.context(), protocol, fd);
  asio::post(other->loop.context(), [other, session, asked = std::move(asked)]() mutable {
    take_over(other, session, std::move(asked));
  });
}

// Gives the request from which on the connection is for the stream server, if one comes.
template <typename Stream>
asio::awaitable<std::optional<Asked>> serve_requests(Shared& server, Session& session,
                                                     Stream& stream) {
  for (;;) {
    Asked asked = co_await read_request(session, stream);
    if (!server.other.expired() && asked.request.path.starts_with(server.other_prefix))
      co_return asked;
    std::optional<HttpResponse> response = co_await ask_handler(server, std::move(asked.request));
    if (!response) co_return std::nullopt;
    asked.keeps_alive = asked.keeps_alive && server.keeps_alive;
    co_await respond(session, stream, asked, std::move(*response));
    if (!asked.keeps_alive) co_return std::nullopt;
  }
}

asio::awaitable<void> serve_connection(Shared& server, std::shared_ptr<Session>& session) {
  session->tcp->socket().set_option(tcp::no_delay(true));
  session->tcp->expires_after(kRequestDeadline);
  if (!session->tls) {
    co_await serve_requests(server, *session, *session->tcp);
    co_return;
  }
  // Whose certificate it is, a handler finds out.
  if (!server.other.expired())
    SSL_set_verify(session->tls->native_handle(), SSL_VERIFY_PEER,
                   [](int /*is_trusted*/, X509_STORE_CTX* /*chain*/) { return 1; });
  co_await session->tls->async_handshake(asio::ssl::stream_base::server, use_awaitable);
  std::optional<Asked> asked = co_await serve_requests(server, *session, *session->tls);
  if (const auto other = server.other.lock(); asked && other)
    move_to(other, std::exchange(session, nullptr), std::move(*asked));
}

// NOLINTEND(cppcoreguidelines-avoid-reference-coroutine-parameters)

asio::awaitable<void> accept_connections(std::shared_ptr<Shared> server) {
  while (server->acceptor.is_open()) {
    error_code error;
    tcp::socket socket =
        co_await server->acceptor.async_accept(asio::redirect_error(use_awaitable, error));
    if (server->handler.expired()) break;
    std::shared_ptr<asio::ssl::context> certificate = server->current_certificate();
    const bool can_serve = server->tls == HttpServer::Tls::Off || certificate;
    if (error) {
      // Out of file descriptors, most likely. Accepting again at once would spin.
      co_await sleep_for(100ms);
    } else if (can_serve && server->sessions.size() < kMaxConnections) {
      const auto entry = server->sessions.insert(
          server->sessions.end(),
          std::make_shared<Session>(std::move(socket), std::move(certificate)));
      asio::co_spawn(
          server->acceptor.get_executor(), serve_connection(*server, *entry),
          [server, entry](const std::exception_ptr& /*end*/) { server->sessions.erase(entry); });
    }
  }
}

tcp::acceptor bind(asio::io_context& context, const ListenAddress& address) {
  if (!address.host.empty()) {
    const auto found = tcp::resolver(context).resolve(address.host, std::to_string(address.port),
                                                      tcp::resolver::passive);
    return {context, found.begin()->endpoint()};
  }
  try {
    tcp::acceptor both(context, tcp::v6());
    both.set_option(tcp::acceptor::reuse_address(true));
    both.set_option(asio::ip::v6_only(false));
    both.bind({tcp::v6(), address.port});
    both.listen();
    return both;
  } catch (const boost::system::system_error&) {
    return {context, tcp::endpoint(tcp::v4(), address.port)};
  }
}

class Server final : public HttpServer {
 public:
  Server(kube::Loop& loop, const ListenAddress& address, Tls tls, Handler handler, Preparer prepare)
      : own_loop_(prepare ? std::make_unique<kube::Loop>() : nullptr),
        handler_(std::make_shared<Handler>(std::move(handler))),
        shared_(std::make_shared<Shared>(bind((own_loop_ ? *own_loop_ : loop).context(), address),
                                         tls, kube::Inbox(own_loop_ ? *own_loop_ : loop),
                                         kube::Inbox(loop), handler_, std::move(prepare))),
        port_(shared_->acceptor.local_endpoint().port()) {
    asio::co_spawn(shared_->acceptor.get_executor(), accept_connections(shared_), asio::detached);
    if (own_loop_)
      thread_ = std::thread([this] { own_loop_->run_until([this] { return is_stopping_; }); });
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): only a bug throws, and ending the program is right.
  ~Server() override {
    handler_.reset();
    if (own_loop_) {
      asio::post(own_loop_->context(), [this] { is_stopping_ = true; });
      thread_.join();
    }
    // The descriptor is released even if closing reports an error.
    error_code ignored;
    shared_->acceptor.close(ignored);
    for (const std::shared_ptr<Session>& session : shared_->sessions) {
      if (session) session->tcp->close();
    }
  }

  Result<void> restrict_tls(const TlsConfig& config) override {
    tls_ = config;
    asio::ssl::context trial(asio::ssl::context::tls_server);
    return configure_tls(trial.native_handle(), tls_);
  }

  Result<void> use_certificate(std::string_view chain_pem, std::string_view key_pem) override {
    try {
      auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
      TRY(configure_tls(context->native_handle(), tls_));
      context->use_certificate_chain(asio::buffer(chain_pem));
      context->use_private_key(asio::buffer(key_pem), asio::ssl::context::pem);
      const std::scoped_lock lock(shared_->certificate_mutex);
      shared_->certificate = std::move(context);
      return {};
    } catch (const boost::system::system_error& error) {
      return invalid("cannot use the certificate: {}", error.code().message());
    }
  }

  uint16_t port() const override { return port_; }

  void end_keep_alive() override { shared_->keeps_alive = false; }

  void hand_over(std::string prefix, StreamServer& other) override {
    shared_->other_prefix = std::move(prefix);
    shared_->other = other.shared;
  }

 private:
  std::unique_ptr<kube::Loop> own_loop_;
  std::shared_ptr<Handler> handler_;
  std::shared_ptr<Shared> shared_;
  uint16_t port_;
  TlsConfig tls_;
  bool is_stopping_ = false;  // Only for the thread.
  std::thread thread_;
};

}  // namespace

std::string_view HttpRequest::header(std::string_view name) const {
  const auto [first, last] = headers.equal_range(name);
  return first != last ? first->second : std::string_view();
}

std::string_view HttpRequest::parameter(std::string_view name) const {
  const auto [first, last] = query.equal_range(name);
  return first != last ? first->second : std::string_view();
}

StreamServer::StreamServer(kube::Loop& loop, Handler handler)
    : shared(std::make_shared<Shared>(loop, std::move(handler))) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only a bug throws, and ending the program is right.
StreamServer::~StreamServer() {
  shared->is_stopping = true;
  // A coroutine that has yet to begin would not hear of it.
  shared->loop.poll();
  for (asio::cancellation_signal& each : shared->sessions)
    each.emit(asio::cancellation_type::terminal);
  shared->loop.run_until([this] { return shared->sessions.empty(); });
}

Result<std::unique_ptr<HttpServer>> HttpServer::listen(kube::Loop& loop,
                                                       const ListenAddress& address, Tls tls,
                                                       Handler handler, Preparer prepare) {
  try {
    return std::make_unique<Server>(loop, address, tls, std::move(handler), std::move(prepare));
  } catch (const boost::system::system_error& error) {
    return invalid("cannot listen on {}:{}: {}", address.host, address.port,
                   error.code().message());
  }
}

}  // namespace kferry::serve
