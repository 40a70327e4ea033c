#include "common/kube/url.h"

#include <curl/curl.h>

#include <memory>

#include "common/api/text.h"

namespace kferry::kube {

Result<ServerUrl> ServerUrl::parse(const std::string& text) {
  if (text.empty()) return invalid("is not set");
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  const CURLUcode code = curl_url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_DEFAULT_SCHEME);
  // The text is not quoted, as it may hold a password.
  if (code != CURLUE_OK) return invalid("is not a URL: {}", curl_url_strerror(code));
  const auto part = [&](CURLUPart which) {
    char* value = nullptr;
    curl_url_get(url.get(), which, &value, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, void (*)(void*)> owned(value, curl_free);
    return std::string(value != nullptr ? value : "");
  };
  ServerUrl parsed{part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT),
                   part(CURLUPART_PATH)};
  if (parsed.scheme != "https" && parsed.scheme != "http") return invalid("must be an https URL");
  if (!part(CURLUPART_USER).empty() || !part(CURLUPART_QUERY).empty()) {
    return invalid("must not hold a user or a query");
  }
  while (parsed.prefix.ends_with('/')) parsed.prefix.pop_back();
  return parsed;
}

std::string ServerUrl::text() const {
  return fmt::format("{}://{}:{}{}", scheme, host, port, prefix);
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
