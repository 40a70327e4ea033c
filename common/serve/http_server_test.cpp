// Our server and our libcurl transport against each other, over loopback.
#include "common/serve/http_server.h"

#include <gmock/gmock.h>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "common/kube/client/client.h"
#include "common/serve/certificates.h"

namespace kferry::serve {
namespace {

using ::testing::HasSubstr;

class HttpServerTest : public ::testing::Test {
 protected:
  HttpServerTest() {
    EXPECT_TRUE(server->use_certificate(certificates.serving, certificates.serving_key));
  }

  Certificates issue() const {
    return *renew({}, std::vector<std::string>{"api.test"}, loop.now().wall);
  }

  kube::Credentials credentials() const {
    return {.server = fmt::format("https://127.0.0.1:{}/prefix", server->port()),
            .tls_server_name = "api.test",
            .ca_pem = certificates.authorities};
  }

  Result<Json> post(const kube::Credentials& to, std::string body) {
    kube::Client client(loop, to);
    std::optional<Result<Json>> answer;
    const kube::Handle call = client.call({"POST", "/path?query", "text/plain", std::move(body)},
                                          [&](Result<Json> result) { answer = std::move(result); });
    loop.run_until([&] { return answer.has_value(); });
    return *answer;
  }

  static std::optional<HttpResponse> echo(const HttpRequest& request) {
    if (request.body == "later" && request.deferred < 30ms) return {};
    return HttpResponse{200, Json::array({request.path, std::ssize(request.body)}).dump()};
  }

  kube::Loop loop;
  Certificates certificates = issue();
  std::unique_ptr<HttpServer> server =
      *HttpServer::listen(loop, {"127.0.0.1", 0}, HttpServer::Tls::On, echo);
};

TEST_F(HttpServerTest, LargeBodiesHaveLimitedRoomTogetherAndSmallOnesAlwaysPass) {
  const auto plain = *HttpServer::listen(loop, {"127.0.0.1", 0}, HttpServer::Tls::Off, echo);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(plain->port())};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const std::string head =
      fmt::format("POST / HTTP/1.1\r\nContent-Length: {}\r\n\r\n", HttpServer::kMaxBodyBytes);
  std::array<int, 12> senders{};
  for (int& each : senders) {
    each = socket(AF_INET, SOCK_STREAM, 0);
    ASSERT_EQ(connect(each, reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
    ASSERT_EQ(write(each, head.data(), head.size()), std::ssize(head));
  }
  EXPECT_TRUE(post(credentials(), "small"));
  EXPECT_FALSE(post(credentials(), std::string(1'000'000, 'x')));
  for (const int each : senders) close(each);
  EXPECT_TRUE(post(credentials(), "small"));
  EXPECT_TRUE(post(credentials(), std::string(1'000'000, 'x')));
}

TEST_F(HttpServerTest, OnAThreadOfItsOwnItPreparesThereAndAnswersOnTheLoop) {
  const auto name_threads = [](const HttpRequest& request) -> std::optional<HttpResponse> {
    if (request.deferred < 30ms) return {};
    const auto prepared_on = std::any_cast<std::thread::id>(request.progress);
    return HttpResponse{200, prepared_on != std::this_thread::get_id() ? "2" : "1"};
  };
  server = *HttpServer::listen(
      loop, {"127.0.0.1", 0}, HttpServer::Tls::On, name_threads,
      [](const HttpRequest& request) { request.progress = std::this_thread::get_id(); });
  ASSERT_TRUE(server->use_certificate(certificates.serving, certificates.serving_key));
  EXPECT_EQ(post(credentials(), "body").value_or(Json()), Json(2));
}

TEST_F(HttpServerTest, OneOnAThreadOfItsOwnCanGoWhileARequestAwaitsTheHandler) {
  kube::Loop busy;
  std::atomic<bool> has_arrived = false;
  auto stuck = *HttpServer::listen(busy, {"127.0.0.1", 0}, HttpServer::Tls::Off, echo,
                                   [&](const HttpRequest& /*request*/) { has_arrived = true; });
  kube::Client client(loop, {.server = fmt::format("http://127.0.0.1:{}", stuck->port())});
  std::optional<Result<Json>> answer;
  const kube::Handle call =
      client.call({}, [&](Result<Json> result) { answer = std::move(result); });
  while (!has_arrived) loop.poll();
  stuck.reset();
  loop.run_until([&] { return answer.has_value(); });
  EXPECT_FALSE(*answer);
}

TEST_F(HttpServerTest, OneThatIsAboutToGoEndsEachConnectionWithItsNextAnswer) {
  const auto plain = *HttpServer::listen(loop, {"127.0.0.1", 0}, HttpServer::Tls::Off, echo);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(plain->port())};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const int caller = socket(AF_INET, SOCK_STREAM, 0);
  ASSERT_EQ(connect(caller, reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
  const auto ask = [&] {
    const std::string_view request = "GET / HTTP/1.1\r\n\r\n";
    EXPECT_EQ(write(caller, request.data(), request.size()), std::ssize(request));
    std::array<char, 1024> answer{};
    while (recv(caller, answer.data(), answer.size() - 1, MSG_DONTWAIT) < 0) loop.poll();
    return std::string(answer.data());
  };
  EXPECT_THAT(ask(), ::testing::Not(HasSubstr("Connection: close")));
  plain->end_keep_alive();
  EXPECT_THAT(ask(), ::testing::AllOf(HasSubstr("200 OK"), HasSubstr("Connection: close")));
  close(caller);
}

TEST_F(HttpServerTest, HonoursTheServerNameAndThePathPrefix) {
  EXPECT_EQ(post(credentials(), std::string(3'000'000, 'x')),
            Json::array({"/prefix/path", 3'000'000}));
}

TEST_F(HttpServerTest, AnAnswerCanBePutOff) {
  EXPECT_EQ(post(credentials(), "later"), Json::array({"/prefix/path", 5}));
}

TEST_F(HttpServerTest, TheSignerMayBeTheLastOfSeveralAuthorities) {
  kube::Credentials to = credentials();
  to.ca_pem = issue().authorities + issue().authorities;
  const Result<Json> refused = post(to, "x");
  ASSERT_FALSE(refused);
  EXPECT_EQ(refused.error().kind, Failure::Unavailable);
  EXPECT_THAT(refused.error().message, HasSubstr("certificate"));
  to.ca_pem += certificates.authorities;
  EXPECT_TRUE(post(to, "x"));
}

TEST_F(HttpServerTest, AnotherNameIsRefused) {
  kube::Credentials to = credentials();
  to.tls_server_name = "other.test";
  EXPECT_THAT(post(to, "x").error().message, HasSubstr("other.test"));
}

TEST_F(HttpServerTest, AMistypedProxyDoesNotShowItsPassword) {
  kube::Credentials to = credentials();
  for (const char* login : {"htp://me:s3cret", "http://me:s3cret and more"}) {
    to.proxy_url = fmt::format("{}@127.0.0.1:{}", login, server->port());
    const std::string message = post(to, "x").error().message;
    EXPECT_THAT(message, ::testing::Not(HasSubstr("s3cret")));
    EXPECT_THAT(message, ::testing::StartsWith("the proxy's URL is not usable"));
  }
}

TEST_F(HttpServerTest, AnOversizedBodyIsRefusedAndOthersAreStillServed) {
  EXPECT_EQ(post(credentials(), std::string(HttpServer::kMaxBodyBytes + 1, 'x')).error(),
            (Error{Failure::Rejected, "the server answered with HTTP status 413"}));
  EXPECT_TRUE(post(credentials(), "x"));
}

TEST_F(HttpServerTest, APortInUseIsNamedAndAClosedOneIsUnavailable) {
  const uint16_t port = server->port();
  EXPECT_THAT(
      HttpServer::listen(loop, {"127.0.0.1", port}, HttpServer::Tls::Off, echo).error().message,
      HasSubstr(fmt::format("127.0.0.1:{}", port)));
  const kube::Credentials to = credentials();
  server.reset();
  EXPECT_EQ(post(to, "x").error(),
            (Error{Failure::Unavailable, fmt::format("cannot connect to 127.0.0.1:{}", port)}));
}

// Requests as bytes, to a server without TLS.
class PlainHttpTest : public ::testing::Test {
 protected:
  // All that the server sends until it closes the connection.
  std::string exchange(std::string_view bytes) {
    const int client = socket(AF_INET, SOCK_STREAM, 0);
    const sockaddr_in address{AF_INET, htons(server->port()), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(client, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    EXPECT_EQ(send(client, bytes.data(), bytes.size(), 0), std::ssize(bytes));
    std::string received;
    std::array<char, 4096> chunk{};
    for (ssize_t size = -1; size != 0; usleep(1000)) {
      loop.poll();
      size = recv(client, chunk.data(), chunk.size(), MSG_DONTWAIT);
      if (size > 0) received.append(chunk.data(), static_cast<size_t>(size));
    }
    close(client);
    return received;
  }

  kube::Loop loop;
  std::vector<HttpRequest> requests;
  std::unique_ptr<HttpServer> server = *HttpServer::listen(
      loop, {"127.0.0.1", 0}, HttpServer::Tls::Off, [this](const HttpRequest& request) {
        requests.push_back(request);
        return HttpResponse{200, "answer to " + request.path};
      });
};

TEST_F(PlainHttpTest, AHandlerGetsThePathAndEveryHeader) {
  exchange("GET /p?a=1&b=%3F HTTP/1.0\r\nX-Group: one\r\nx-group: Two\r\n\r\n");
  ASSERT_EQ(requests.size(), 1U);
  EXPECT_EQ(requests[0].path, "/p");
  EXPECT_THAT(requests[0].headers, ::testing::ElementsAre(::testing::Pair("x-group", "one"),
                                                          ::testing::Pair("x-group", "Two")));
}

TEST_F(PlainHttpTest, AConnectionServesRequestsUntilOneSaysClose) {
  const std::string answers = exchange(
      "POST /first HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
      "GET /second HTTP/1.1\r\nConnection: close\r\n\r\n");
  ASSERT_EQ(requests.size(), 2U);
  EXPECT_EQ(requests[0].body, "abc");
  EXPECT_THAT(answers, HasSubstr("answer to /firstHTTP/1.1 200 OK\r\n"));
  EXPECT_THAT(answers, ::testing::EndsWith("answer to /second"));
}

TEST_F(PlainHttpTest, WhatIsNotHttpIsRefusedAndTheConnectionClosed) {
  EXPECT_THAT(exchange("hello\r\n\r\n"), ::testing::StartsWith("HTTP/1.1 400 Bad Request\r\n"));
  EXPECT_THAT(requests, ::testing::IsEmpty());
}

}  // namespace
}  // namespace kferry::serve
