#include "common/kube/loop/curl_easy.h"

#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>

#include "common/base/version.h"

namespace kferry::kube {
namespace {

// Go reads `*.example.com` as `.example.com`, and libcurl knows only the latter.
std::string hosts_without_proxy() {
  for (const char* name : {"NO_PROXY", "no_proxy"}) {
    const char* hosts = std::getenv(name);
    if (hosts != nullptr && *hosts != '\0')
      return boost::replace_all_copy(std::string(hosts), "*.", ".");
  }
  return "";
}

}  // namespace

StringList list_of(const std::vector<std::string>& strings) {
  curl_slist* list = nullptr;
  for (const std::string& each : strings) list = curl_slist_append(list, each.c_str());
  return {list, curl_slist_free_all};
}

std::vector<std::string> headers_for(const Credentials& credentials) {
  // The API server takes the field manager's name from the user agent.
  std::vector<std::string> headers{fmt::format("User-Agent: kferry/{}", kVersion)};
  if (!credentials.token.empty()) headers.push_back("Authorization: Bearer " + credentials.token);
  if (!credentials.as_user.empty()) headers.push_back("Impersonate-User: " + credentials.as_user);
  for (const std::string& group : credentials.as_groups)
    headers.push_back("Impersonate-Group: " + group);
  return headers;
}

CurlEasy::CurlEasy(std::shared_ptr<Endpoint> endpoint, const std::string& path)
    : endpoint_(std::move(endpoint)) {
  set_destination(endpoint_->credentials, path);
  set_trust(endpoint_->credentials);
  set(CURLOPT_ERRORBUFFER, error_.data());
}

std::string CurlEasy::explain(CURLcode code) const {
  const std::string_view detail = error_.data();
  // For these libcurl quotes the proxy's URL, which may be from the environment and hold a
  // password. A scheme that it does not know fails to connect before any name is looked up.
  if (code == CURLE_COULDNT_RESOLVE_PROXY)
    return "the proxy's URL is not usable, or its host is not found";
  if (code == CURLE_NOT_BUILT_IN)
    return "libcurl was built without a feature that this connection needs";
  if (code == CURLE_COULDNT_CONNECT && info<curl_off_t>(CURLINFO_NAMELOOKUP_TIME_T) == 0)
    return "the proxy's URL is not usable";
  if (code == CURLE_COULDNT_CONNECT) {
    const bool proxied = !endpoint_->credentials.proxy_url.empty();
    return fmt::format("cannot connect to {}{}", proxied ? "the proxy for " : "",
                       endpoint_->server.authority());
  }
  if (code == CURLE_WRITE_ERROR) return "the response is too large";
  return detail.empty() ? curl_easy_strerror(code) : std::string(detail);
}

void CurlEasy::hide_token(std::string& body) const {
  // Anything shorter would be found in ordinary words.
  if (token_.size() >= 8) boost::replace_all(body, token_, std::string(token_.size(), '*'));
}

void CurlEasy::set_blob(CURLoption option, const std::string& pem) {
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_NOCOPY};
  if (!pem.empty()) set(option, &blob);
}

void CurlEasy::set_destination(const Credentials& credentials, const std::string& path) {
  ServerUrl server = endpoint_->server;
  if (!credentials.tls_server_name.empty()) {
    // libcurl checks the certificate against the URL, so the real address goes aside.
    connect_to_ = list_of({"::" + server.authority()});
    set(CURLOPT_CONNECT_TO, connect_to_.get());
    const std::string& name = credentials.tls_server_name;
    server.host = name.contains(':') ? "[" + name + "]" : name;
  }
  set(CURLOPT_URL, (server.text() + path).c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_PROTOCOLS_STR, "https,http");
  if (!credentials.proxy_url.empty()) {
    set(CURLOPT_PROXY, credentials.proxy_url.c_str());
    set(CURLOPT_NOPROXY, "");
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  } else {
    set(CURLOPT_NOPROXY, hosts_without_proxy().c_str());
  }
  set(CURLOPT_NOSIGNAL, 1L);
  // Cancelling a transfer must not wait for a name lookup that hangs.
  set(CURLOPT_QUICK_EXIT, 1L);
}

void CurlEasy::set_trust(const Credentials& credentials) {
  if (!credentials.ca_pem.empty()) {
    // Otherwise the system's authorities would stay trusted as well.
    for (const CURLoption option :
         {CURLOPT_CAINFO, CURLOPT_CAPATH, CURLOPT_PROXY_CAINFO, CURLOPT_PROXY_CAPATH}) {
      set(option, static_cast<const char*>(nullptr));
    }
  }
  set_blob(CURLOPT_CAINFO_BLOB, credentials.ca_pem);
  set_blob(CURLOPT_PROXY_CAINFO_BLOB, credentials.ca_pem);
  set_blob(CURLOPT_SSLCERT_BLOB, credentials.certificate_pem);
  set_blob(CURLOPT_SSLKEY_BLOB, credentials.key_pem);
  // An encrypted key must simply fail to load, for which libcurl needs some password to try.
  set(CURLOPT_KEYPASSWD, "");
  set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  if (credentials.skip_verification) {
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
  }
}

}  // namespace kferry::kube
