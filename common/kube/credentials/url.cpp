#include "common/kube/credentials/url.h"

#include <curl/curl.h>

#include <memory>

#include "common/base/text.h"

namespace kferry::kube {
namespace {

class Url {
 public:
  // An error never quotes the text, as that may hold a password.
  static Result<Url> parse(const std::string& text, unsigned flags) {
    if (printable(text) != text) return invalid("is not a URL: it holds control characters");
    Url url;
    const CURLUcode code = curl_url_set(url.handle_.get(), CURLUPART_URL, text.c_str(), flags);
    if (code != CURLUE_OK) return invalid("is not a URL: {}", curl_url_strerror(code));
    return url;
  }

  std::string operator[](CURLUPart part) const {
    char* value = nullptr;
    curl_url_get(handle_.get(), part, &value, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, void (*)(void*)> owned(value, curl_free);
    return value != nullptr ? value : "";
  }

 private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> handle_{curl_url(), curl_url_cleanup};
};

}  // namespace

Result<ServerUrl> ServerUrl::parse(const std::string& text) {
  if (text.empty()) return invalid("is not set");
  const Url url = TRY(Url::parse(text, CURLU_DEFAULT_SCHEME));
  ServerUrl parsed{url[CURLUPART_SCHEME], url[CURLUPART_HOST], url[CURLUPART_PORT],
                   url[CURLUPART_PATH]};
  if (parsed.scheme != "https" && parsed.scheme != "http") return invalid("must be an https URL");
  if (!url[CURLUPART_USER].empty() || !url[CURLUPART_QUERY].empty()) {
    return invalid("must not hold a user or a query");
  }
  while (parsed.prefix.ends_with('/')) parsed.prefix.pop_back();
  return parsed;
}

Result<std::string> parse_proxy_url(const std::string& text) {
  const Url url = TRY(Url::parse(text, CURLU_NON_SUPPORT_SCHEME));
  std::string scheme = url[CURLUPART_SCHEME];
  // The proxy looks up the server's name, which we may be unable to.
  if (scheme == "socks5") scheme = "socks5h";
  if (scheme != "http" && scheme != "https" && scheme != "socks5h") {
    return invalid("must be an http, https or socks5 URL");
  }
  // libcurl would take a path for a local socket. The others come of an unescaped password.
  if (url[CURLUPART_PATH].size() > 1 || text.find_first_of("?#") != std::string::npos) {
    return invalid("must end with its host and port");
  }
  std::string login = fmt::format("{}:{}@", url[CURLUPART_USER], url[CURLUPART_PASSWORD]);
  if (login == ":@") login.clear();
  // The port is spelled out, or libcurl would use that of SOCKS for an HTTP proxy too.
  const std::string port = url[CURLUPART_PORT].empty() ? "1080" : url[CURLUPART_PORT];
  return fmt::format("{}://{}{}:{}", scheme, login, url[CURLUPART_HOST], port);
}

std::string url_unescape(std::string_view text) {
  // To libcurl, a length of 0 means that the text ends with a null.
  if (text.empty()) return "";
  int size = 0;
  const std::unique_ptr<char, void (*)(void*)> bytes(
      curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free);
  return {bytes.get(), static_cast<size_t>(size)};
}

std::string url_escape(std::string_view text) {
  const std::string terminated(text);
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, terminated.c_str(), static_cast<int>(text.size())), curl_free);
  return escaped.get();
}

std::string path_of(const Kind& kind, const Key& key) {
  std::string path = (kind.group.empty() ? "/api/" : "/apis/") + kind.api_version();
  if (!key.ns.empty()) path += "/namespaces/" + url_escape(key.ns);
  path += '/';
  path += kind.plural;
  if (!key.name.empty()) path += '/' + url_escape(key.name);
  return path;
}

}  // namespace kferry::kube
