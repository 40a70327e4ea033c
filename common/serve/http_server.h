// A small HTTP/1.1 server, with or without TLS, whose handler runs on the event loop.
#pragma once

#include <any>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "common/config/config.h"
#include "common/kube/loop/loop.h"

namespace kferry::serve {

struct HttpRequest {
  std::string method;
  std::string path;  // Without its query.
  std::string body;
  // For how long the handler has put off answering.
  Duration deferred{};
  kube::Headers headers;
  std::multimap<std::string, std::string, std::less<>> query;  // Decoded.
  // What the client has shown over TLS, in DER, its own first. It holds that one's key, and nothing
  // else has been verified.
  std::vector<std::string> certificates;
  // What has been made of it so far, by a Preparer or by a handler that puts off answering.
  mutable std::any progress;

  // The first of that name, or else empty.
  std::string_view header(std::string_view name) const;
  std::string_view parameter(std::string_view name) const;
};

struct HttpResponse {
  unsigned status = 200;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
  // A StreamServer does not count its connections, so it keeps only those of known callers.
  bool keeps_connection = false;
  kube::Headers headers;
};

class StreamServer;

class HttpServer {
 public:
  // An admission request holds two versions of an object of at most 3 MiB.
  static constexpr size_t kMaxBodyBytes = size_t{8} << 20;

  enum class Tls { Off, On };
  // A handler that returns nothing is asked again shortly.
  using Handler = std::function<std::optional<HttpResponse>(const HttpRequest&)>;

  using Preparer = std::function<void(const HttpRequest&)>;

  // With TLS, connections are refused until there is a certificate. If `prepare` is given, TLS and
  // HTTP have a thread of their own, which calls it for each request before the handler is asked.
  static Result<std::unique_ptr<HttpServer>> listen(kube::Loop& loop, const ListenAddress& address,
                                                    Tls tls, Handler handler,
                                                    Preparer prepare = {});

  virtual ~HttpServer() = default;
  // For the certificates that it is given from now on.
  virtual Result<void> restrict_tls(const TlsConfig& config) = 0;
  // For new connections; open ones keep the certificate that they began with.
  virtual Result<void> use_certificate(std::string_view chain_pem, std::string_view key_pem) = 0;
  virtual uint16_t port() const = 0;
  // From now on each answer ends its connection. A request that is sent on an open one just as the
  // server goes is lost, and an API server does not repeat a call of a webhook.
  virtual void end_keep_alive() = 0;
  // A connection belongs to `other`, and to its loop, from its first request whose path has the
  // prefix. Only under TLS, and before the first certificate.
  virtual void hand_over(std::string prefix, StreamServer& other) = 0;
};

}  // namespace kferry::serve
