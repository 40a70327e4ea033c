// Issues and renews the serving certificate, under an authority of our own, and verifies clients'.
#pragma once

#include <span>
#include <string>

#include "common/base/time.h"

namespace kferry::serve {

// All in PEM.
struct Certificates {
  // The signing authority first. After it was replaced, the one before it follows, so that a
  // serving certificate which that one signed stays good until its own renewal.
  std::string authorities;
  std::string authority_key;
  std::string serving;
  std::string serving_key;

  bool operator==(const Certificates&) const = default;
};

constexpr Duration kAuthorityLifetime = 24h * 3650;
constexpr Duration kServingLifetime = 24h * 365;

// Keeps what is intact, valid for all hosts and not in the last third of its life, and replaces
// the rest. Hosts are DNS names or IP addresses.
Result<Certificates> renew(Certificates current, std::span<const std::string> hosts, WallTime now);

// The common name in a TLS client's certificate, if one of the authorities vouches for it now.
// `chain` is as HttpRequest::certificates.
std::optional<std::string> verified_client_name(std::span<const std::string> chain,
                                                const std::string& authorities_pem);

}  // namespace kferry::serve
