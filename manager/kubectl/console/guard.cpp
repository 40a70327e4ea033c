#include "manager/kubectl/console/guard.h"

#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <array>

#include "manager/kubectl/console/answers.h"

namespace kferry::kubectl::console {

Result<std::string> new_secret() {
  std::array<unsigned char, 32> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) return invalid("OpenSSL has no random bytes");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::optional<serve::HttpResponse> Guard::refusal(const serve::HttpRequest& request) const {
  // Anybody's name can be made to resolve to this machine.
  const std::string_view host = request.header("host");
  // Nor is localhost safe, since another user may listen at its IPv6 address.
  if (host != fmt::format("127.0.0.1:{}", port) && (port != 80 || host != "127.0.0.1"))
    return failure(403, "Guard", fmt::format("the Host must be 127.0.0.1:{}", port));
  const std::string_view origin = request.header("origin");
  const bool needs_origin = request.method != "GET" || !origin.empty();
  if (needs_origin && origin != fmt::format("http://{}", host))
    return failure(403, "Guard", "the Origin must be the console's own");
  if (!request.path.starts_with(kApiPrefix)) return {};
  const std::string expected = "Bearer " + secret;
  const std::string_view given = request.header("authorization");
  if (given.size() != expected.size() ||
      CRYPTO_memcmp(given.data(), expected.data(), given.size()) != 0)
    return failure(401, "Secret", "open the address that `kubectl kferry ui` printed");
  return {};
}

const kube::Headers& protective_headers() {
  static const kube::Headers kHeaders{
      {"content-security-policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; "
       "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
       "require-trusted-types-for 'script'; trusted-types 'none'"},
      {"cross-origin-opener-policy", "same-origin"},
      {"cross-origin-resource-policy", "same-origin"},
      // With no-referrer, a browser would send "Origin: null" with the page's own writes.
      {"referrer-policy", "same-origin"},
      {"x-content-type-options", "nosniff"},
      {"cache-control", "no-store"}};
  return kHeaders;
}

}  // namespace kferry::kubectl::console
