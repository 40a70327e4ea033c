#include "common/serve/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

namespace kferry::serve {
namespace {

template <auto kFree>
struct Free {
  void operator()(auto* object) const { kFree(object); }
};

using Bio = std::unique_ptr<BIO, Free<BIO_free>>;
using Certificate = std::unique_ptr<X509, Free<X509_free>>;
using PrivateKey = std::unique_ptr<EVP_PKEY, Free<EVP_PKEY_free>>;

struct Identity {
  Certificate certificate;
  PrivateKey key;
};

Bio reader(const std::string& pem) {
  return Bio(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

// Without this, OpenSSL would ask the terminal for the password of an encrypted key.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*user*/) { return -1; }

std::vector<Certificate> read_certificates(const std::string& pem) {
  std::vector<Certificate> all;
  const Bio bio = reader(pem);
  while (X509* next = PEM_read_bio_X509(bio.get(), nullptr, no_password, nullptr)) {
    all.emplace_back(next);
  }
  return all;
}

// Empty unless the first certificate and the key belong together.
Identity read_identity(const std::string& certificate_pem, const std::string& key_pem) {
  std::vector<Certificate> chain = read_certificates(certificate_pem);
  PrivateKey key(PEM_read_bio_PrivateKey(reader(key_pem).get(), nullptr, no_password, nullptr));
  if (chain.empty() || !key || X509_check_private_key(chain.front().get(), key.get()) != 1)
    return {};
  return {std::move(chain.front()), std::move(key)};
}

std::string written(const Bio& bio) {
  char* text = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &text);
  return {text, static_cast<size_t>(size)};
}

std::string to_pem(const Certificate& certificate) {
  const Bio bio(BIO_new(BIO_s_mem()));
  PEM_write_bio_X509(bio.get(), certificate.get());
  return written(bio);
}

std::string to_pem(const PrivateKey& key) {
  const Bio bio(BIO_new(BIO_s_mem()));
  PEM_write_bio_PrivateKey(bio.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  return written(bio);
}

std::time_t to_time_t(WallTime time) { return time.time_since_epoch() / 1s; }

bool lasts_until(const Certificate& certificate, WallTime time) {
  return certificate &&
         ASN1_TIME_cmp_time_t(X509_get0_notAfter(certificate.get()), to_time_t(time)) > 0;
}

bool is_ip_address(const std::string& host) {
  return std::unique_ptr<ASN1_OCTET_STRING, Free<ASN1_OCTET_STRING_free>>(
             a2i_IPADDRESS(host.c_str())) != nullptr;
}

bool covers(const Certificate& certificate, const std::string& host) {
  return is_ip_address(host)
             ? X509_check_ip_asc(certificate.get(), host.c_str(), 0) == 1
             : X509_check_host(certificate.get(), host.data(), host.size(), 0, nullptr) == 1;
}

using Extensions = std::vector<std::pair<int, std::string>>;

// Self-signed if there is no issuer. Empty on failure.
Identity issue(std::string_view role, const Extensions& extensions, const Identity* issuer,
               WallTime now, Duration lifetime) {
  Identity made{Certificate(X509_new()),
                PrivateKey(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"))};
  uint64_t serial = 0;
  if (!made.key || RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) != 1)
    return {};
  X509* certificate = made.certificate.get();
  const Identity& signer = issuer != nullptr ? *issuer : made;
  const std::string name = fmt::format("kferry {} {:016x}", role, serial);
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial);
  // Backdated, for an API server whose clock is behind ours.
  ASN1_TIME_set(X509_getm_notBefore(certificate), to_time_t(now - 1h));
  ASN1_TIME_set(X509_getm_notAfter(certificate), to_time_t(now + lifetime));
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_UTF8,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get()));
  X509_set_pubkey(certificate, made.key.get());
  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [nid, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, Free<X509_EXTENSION_free>> extension(
        X509V3_EXT_conf_nid(nullptr, &context, nid, value.c_str()));
    if (!extension || X509_add_ext(certificate, extension.get(), -1) != 1) return {};
  }
  if (X509_sign(certificate, signer.key.get(), EVP_sha256()) <= 0) return {};
  return made;
}

bool is_valid(const Certificates& all, std::span<const std::string> hosts, WallTime now) {
  const Identity serving = read_identity(all.serving, all.serving_key);
  const WallTime renewal_horizon = now + kServingLifetime / 3;
  const auto signed_it = [&](const Certificate& authority) {
    return lasts_until(authority, renewal_horizon) &&
           X509_verify(serving.certificate.get(), X509_get0_pubkey(authority.get())) == 1;
  };
  return lasts_until(serving.certificate, renewal_horizon) &&
         std::ranges::all_of(hosts,
                             [&](const auto& host) { return covers(serving.certificate, host); }) &&
         std::ranges::any_of(read_certificates(all.authorities), signed_it);
}

Result<Certificates> renew_parts(Certificates all, std::span<const std::string> hosts,
                                 WallTime now) {
  Identity authority = read_identity(all.authorities, all.authority_key);
  if (!lasts_until(authority.certificate, now + kAuthorityLifetime / 3)) {
    const std::string previous = authority.certificate ? to_pem(authority.certificate) : "";
    authority = issue("authority",
                      {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                       {NID_key_usage, "critical,keyCertSign"},
                       {NID_subject_key_identifier, "hash"}},
                      nullptr, now, kAuthorityLifetime);
    if (!authority.certificate) return invalid("cannot make a certificate authority");
    all.authorities = to_pem(authority.certificate) + previous;
    all.authority_key = to_pem(authority.key);
  }
  if (is_valid(all, hosts, now)) return all;
  std::vector<std::string> names;
  for (const std::string& host : hosts)
    names.push_back((is_ip_address(host) ? "IP:" : "DNS:") + host);
  const Identity serving = issue("webhook",
                                 {{NID_basic_constraints, "critical,CA:FALSE"},
                                  {NID_key_usage, "critical,digitalSignature"},
                                  {NID_ext_key_usage, "serverAuth"},
                                  {NID_subject_alt_name, fmt::format("{}", fmt::join(names, ","))}},
                                 &authority, now, kServingLifetime);
  if (!serving.certificate) {
    return invalid("cannot make a certificate for \"{}\"", fmt::join(hosts, ", "));
  }
  all.serving = to_pem(serving.certificate);
  all.serving_key = to_pem(serving.key);
  return all;
}

}  // namespace

Result<Certificates> renew(Certificates current, std::span<const std::string> hosts, WallTime now) {
  Result<Certificates> renewed = renew_parts(std::move(current), hosts, now);
  // Errors left in the thread's queue would be blamed on the next TLS connection.
  ERR_clear_error();
  return renewed;
}

std::optional<std::string> verified_client_name(std::span<const std::string> chain,
                                                const std::string& authorities_pem) {
  const std::unique_ptr<X509_STORE, Free<X509_STORE_free>> trusted(X509_STORE_new());
  for (const Certificate& each : read_certificates(authorities_pem))
    X509_STORE_add_cert(trusted.get(), each.get());
  const auto free_all = [](STACK_OF(X509) * all) { sk_X509_pop_free(all, X509_free); };
  const std::unique_ptr<STACK_OF(X509), decltype(free_all)> shown(sk_X509_new_null());
  for (const std::string& der : chain) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(der.data());
    if (X509* each = d2i_X509(nullptr, &bytes, std::ssize(der))) sk_X509_push(shown.get(), each);
  }
  X509* own = sk_X509_value(shown.get(), 0);
  const std::unique_ptr<X509_STORE_CTX, Free<X509_STORE_CTX_free>> check(X509_STORE_CTX_new());
  // As for the API server, an authority need not be a root.
  X509_STORE_set_flags(trusted.get(), X509_V_FLAG_PARTIAL_CHAIN);
  const bool is_trusted = own != nullptr &&
                          X509_STORE_CTX_init(check.get(), trusted.get(), own, shown.get()) == 1 &&
                          X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_CLIENT) == 1 &&
                          X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  if (!is_trusted) return {};
  std::array<char, 256> name{};
  const int size = X509_NAME_get_text_by_NID(X509_get_subject_name(own), NID_commonName,
                                             name.data(), name.size());
  return std::string(name.data(), static_cast<size_t>(std::max(size, 0)));
}

}  // namespace kferry::serve
