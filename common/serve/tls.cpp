#include "common/serve/tls.h"

#include <openssl/ssl.h>

#include "common/base/text.h"

namespace kferry::serve {

Result<void> configure_tls(SSL_CTX* context, const TlsConfig& config) {
  SSL_CTX_set_min_proto_version(context, config.only_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
  // A resumed session would lack the client's chain.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context, 0);
  std::vector<std::string> suites;
  for (const std::string& each : config.cipher_suites) {
    const std::string name = OPENSSL_cipher_name(each.c_str());
    if (name == "(NONE)") return invalid("cipherSuites: OpenSSL has no {}", each);
    // Those of TLS 1.3 keep their names, and are always on, as in Go.
    if (name != each) suites.push_back(name);
  }
  if (!config.cipher_suites.empty() && suites.empty())
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  if (!suites.empty() && SSL_CTX_set_cipher_list(context, join(suites, ":").c_str()) != 1)
    return invalid("cipherSuites: OpenSSL allows none of them");
  std::string curves = join(config.curves, ":");
  if (!curves.empty() && SSL_CTX_set1_groups_list(context, curves.data()) != 1)
    return invalid("curvePreferences: OpenSSL refuses {}", curves);
  return {};
}

std::vector<std::string> certificates_of(SSL* tls) {
  std::vector<std::string> all;
  const auto add = [&](X509* certificate) {
    std::string& der = all.emplace_back(static_cast<size_t>(i2d_X509(certificate, nullptr)), '\0');
    auto* end = reinterpret_cast<unsigned char*>(der.data());
    i2d_X509(certificate, &end);
  };
  if (X509* own = SSL_get0_peer_certificate(tls)) add(own);
  const auto* others = SSL_get_peer_cert_chain(tls);
  for (int i = 0; i < sk_X509_num(others); ++i) add(sk_X509_value(others, i));
  return all;
}

}  // namespace kferry::serve
