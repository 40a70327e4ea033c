// The only translation unit that includes Beast, which is slow to compile.
#include "common/serve/http_server.h"

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <set>

namespace kferry::serve {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::use_awaitable;
using asio::ip::tcp;
using boost::system::error_code;

constexpr size_t kMaxConnections = 512;
constexpr Duration kRequestDeadline = 15s;
// Longer than the API server keeps an idle connection, so that it is the one to close.
constexpr Duration kIdleDeadline = 120s;
constexpr Duration kAskAgain = 10ms;

// The descriptor is released even if closing reports an error.
void close_quietly(auto& socket) {
  error_code ignored;
  socket.close(ignored);
}

class Connection;

// Shared with the coroutines, which end on a later turn of the loop than the server does.
struct Shared {
  kube::Loop& loop;
  tcp::acceptor acceptor;
  HttpServer::Tls tls;
  HttpServer::Handler handler;  // Empty once the server is gone.
  std::shared_ptr<asio::ssl::context> certificate;
  std::set<Connection*> connections;
};

// I/O errors are thrown by Asio, and end the connection.
class Connection {
 public:
  Connection(std::shared_ptr<Shared> server, tcp::socket socket)
      : server_(std::move(server)), socket_(std::move(socket)), certificate_(server_->certificate) {
    server_->connections.insert(this);
  }
  ~Connection() { server_->connections.erase(this); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  static asio::awaitable<void> serve(std::unique_ptr<Connection> self) {
    self->socket_.set_option(tcp::no_delay(true));
    self->allow(kRequestDeadline);
    if (self->certificate_) {
      self->tls_.emplace(self->socket_, *self->certificate_);
      co_await self->tls_->async_handshake(asio::ssl::stream_base::server, use_awaitable);
    }
    while (co_await self->exchange()) self->allow(kIdleDeadline);
  }

  void close() {
    deadline_.reset();
    close_quietly(socket_);
  }

 private:
  void allow(Duration time) {
    deadline_ = server_->loop.after(time, [this] { close(); });
  }

  // Returns whether the connection stays open.
  asio::awaitable<bool> exchange() {
    http::request_parser<http::string_body> parser;
    parser.body_limit(HttpServer::kMaxBodyBytes);
    for (bool begun = false; !parser.is_done();) {
      error_code error = http::error::need_more;
      if (!unread_.empty()) {
        if (!std::exchange(begun, true)) allow(kRequestDeadline);
        unread_.erase(0, parser.put(asio::buffer(unread_), error));
      }
      if (error == http::error::need_more) {
        co_await read_more();
      } else if (error) {
        co_await refuse(error);
        co_return false;
      }
    }
    const std::string target(parser.get().target());
    HttpRequest request{std::string(parser.get().method_string()),
                        target.substr(0, target.find('?')), std::move(parser.get().body())};
    request.authorization = std::string(parser.get()[http::field::authorization]);
    for (; server_->handler; request.deferred += kAskAgain) {
      if (std::optional<HttpResponse> response = server_->handler(request)) {
        co_await send(std::move(*response), parser.keep_alive());
        co_return parser.keep_alive();
      }
      asio::steady_timer pause(socket_.get_executor(), kAskAgain);
      co_await pause.async_wait(use_awaitable);
    }
    co_return false;
  }

  asio::awaitable<void> refuse(error_code error) {
    HttpResponse response{400, error.message()};
    if (error == http::error::body_limit) {
      response = {413,
                  fmt::format("the body is larger than {} MiB\n", HttpServer::kMaxBodyBytes >> 20)};
    }
    co_await send(std::move(response), false);
    // Closing with bytes unread would reset the connection, and the answer could be lost.
    for (allow(1s);; unread_.clear()) co_await read_more();
  }

  asio::awaitable<void> read_more() {
    const auto into = asio::buffer(chunk_);
    auto reading = tls_ ? tls_->async_read_some(into, use_awaitable)
                        : socket_.async_read_some(into, use_awaitable);
    unread_.append(chunk_.data(), co_await std::move(reading));
  }

  asio::awaitable<void> send(HttpResponse response, bool keep_alive) {
    const std::string text = fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n\r\n{}",
        response.status, std::string(http::obsolete_reason(http::int_to_status(response.status))),
        response.content_type, response.body.size(), keep_alive ? "keep-alive" : "close",
        response.body);
    auto writing = tls_ ? asio::async_write(*tls_, asio::buffer(text), use_awaitable)
                        : asio::async_write(socket_, asio::buffer(text), use_awaitable);
    co_await std::move(writing);
  }

  std::shared_ptr<Shared> server_;
  tcp::socket socket_;
  std::shared_ptr<asio::ssl::context> certificate_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  std::array<char, 16384> chunk_{};
  std::string unread_;
  kube::Handle deadline_;
};

asio::awaitable<void> accept_connections(std::shared_ptr<Shared> server) {
  while (server->acceptor.is_open()) {
    try {
      tcp::socket socket = co_await server->acceptor.async_accept(use_awaitable);
      const bool can_serve = server->tls == HttpServer::Tls::Off || server->certificate;
      if (can_serve && server->handler && server->connections.size() < kMaxConnections) {
        asio::co_spawn(server->acceptor.get_executor(),
                       Connection::serve(std::make_unique<Connection>(server, std::move(socket))),
                       asio::detached);
      }
      continue;
    } catch (const boost::system::system_error&) {
      if (!server->acceptor.is_open()) break;
    }
    // Out of file descriptors, most likely. Accepting again at once would spin.
    asio::steady_timer pause(server->acceptor.get_executor(), 100ms);
    co_await pause.async_wait(use_awaitable);
  }
}

class Server final : public HttpServer {
 public:
  explicit Server(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {
    asio::co_spawn(shared_->loop.context(), accept_connections(shared_), asio::detached);
  }

  ~Server() override {
    shared_->handler = nullptr;
    close_quietly(shared_->acceptor);
    for (Connection* connection : shared_->connections) connection->close();
  }

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  Result<void> use_certificate(std::string_view chain_pem, std::string_view key_pem) override {
    try {
      auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
      SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
      context->use_certificate_chain(asio::buffer(chain_pem));
      context->use_private_key(asio::buffer(key_pem), asio::ssl::context::pem);
      shared_->certificate = std::move(context);
      return {};
    } catch (const boost::system::system_error& error) {
      return invalid("cannot use the certificate: {}", error.code().message());
    }
  }

  uint16_t port() const override { return shared_->acceptor.local_endpoint().port(); }

 private:
  std::shared_ptr<Shared> shared_;
};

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

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::listen(kube::Loop& loop,
                                                       const ListenAddress& address, Tls tls,
                                                       Handler handler) {
  try {
    return std::make_unique<Server>(std::make_shared<Shared>(
        Shared{loop, bind(loop.context(), address), tls, std::move(handler)}));
  } catch (const boost::system::system_error& error) {
    return invalid("cannot listen on {}:{}: {}", address.host, address.port,
                   error.code().message());
  }
}

}  // namespace kferry::serve
