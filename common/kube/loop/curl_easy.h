// One libcurl easy handle, set up to reach an API server and to trust only that.
#pragma once

#include <curl/curl.h>

#include <array>

#include "common/kube/credentials/url.h"
#include "common/kube/loop/loop.h"

namespace kferry::kube {

struct Endpoint {
  Loop& loop;
  Credentials credentials;
  ServerUrl server;
  Duration fastest_write = Duration::max();
};

using StringList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;
StringList list_of(const std::vector<std::string>& strings);

// Those that say who is asking, each as "Name: value".
std::vector<std::string> headers_for(const Credentials& credentials);

class CurlEasy {
 public:
  CurlEasy(const CurlEasy&) = delete;
  CurlEasy& operator=(const CurlEasy&) = delete;

 protected:
  CurlEasy(std::shared_ptr<Endpoint> endpoint, const std::string& path);
  ~CurlEasy() { curl_easy_cleanup(easy_); }

  template <typename T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(easy_, option, value);
  }

  template <typename T>
  T info(CURLINFO what) const {
    T value{};
    curl_easy_getinfo(easy_, what, &value);
    return value;
  }

  std::string explain(CURLcode code) const;
  // An error's body ends up in logs and conditions, and a gateway may quote what it refused.
  void hide_token(std::string& body) const;

  const std::shared_ptr<Endpoint> endpoint_;
  CURL* const easy_ = curl_easy_init();

 private:
  void set_blob(CURLoption option, const std::string& pem);
  void set_destination(const Credentials& credentials, const std::string& path);
  void set_trust(const Credentials& credentials);

  const std::string token_ = endpoint_->credentials.token;
  StringList connect_to_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_{};
};

// In own_connection.cpp, for ConnectionPool::Own.
[[nodiscard]] Handle send_on_own_connection(std::shared_ptr<Endpoint> endpoint, Request request,
                                            Receiver receiver);

}  // namespace kferry::kube
