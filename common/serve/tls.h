// What a server sets in OpenSSL, and what it reads from there about a client.
#pragma once

#include <openssl/types.h>

#include "common/config/config.h"

namespace kferry::serve {

Result<void> configure_tls(SSL_CTX* context, const TlsConfig& config);

// As DER, the client's own first.
std::vector<std::string> certificates_of(SSL* tls);

}  // namespace kferry::serve
