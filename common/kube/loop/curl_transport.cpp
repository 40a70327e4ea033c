// The real Transport: HTTP/2 over TLS, by libcurl.
#include <algorithm>

#include <array>
#include <utility>

#include "common/kube/loop/curl_easy.h"
#include "common/kube/loop/curl_multi.h"

namespace kferry::kube {
namespace {

// Before 8.1, libcurl can leave HTTP/2 frames unread after one stream's buffer has run over, until
// more bytes happen to arrive. On a quiet connection, that loses the end of a large answer.
bool leaves_frames_unread() {
  static const bool is_old = curl_version_info(CURLVERSION_NOW)->version_num < 0x080100;
  return is_old;
}

// A page of a list stays far below this, and so does any one object.
constexpr size_t kMaxResponseBytes = size_t{256} << 20;
// A stream's buffer holds the events that gather between two reads of a busy server.
constexpr size_t kStreamBufferBytes = CurlMulti::kMostGatheredBytes + (32 << 10);
constexpr size_t kCallBufferBytes = CURL_MAX_WRITE_SIZE;
// The headers go through the same buffer.
constexpr size_t kRoomForHeaders = size_t{8} << 10;
constexpr Duration kFlushAfter = 20ms;

class Exchange final : public Pending, public CurlMulti::Transfer, private CurlEasy {
 public:
  Exchange(std::shared_ptr<CurlMulti> multi, std::shared_ptr<Endpoint> endpoint, Request request,
           Receiver receiver)
      : CurlEasy(std::move(endpoint), request.path),
        multi_(std::move(multi)),
        request_(std::move(request)),
        receiver_(std::make_shared<Receiver>(std::move(receiver))) {
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_2TLS});
    set(CURLOPT_PIPEWAIT, 1L);
    set_message();
    set(CURLOPT_BUFFERSIZE, static_cast<long>(buffer_bytes()));
    set(CURLOPT_UPLOAD_BUFFERSIZE, long{kCallBufferBytes});
    set(CURLOPT_WRITEFUNCTION, on_body);
    set(CURLOPT_WRITEDATA, this);
    if (receiver_->on_data) {
      set(CURLOPT_HEADERFUNCTION, on_header);
      set(CURLOPT_HEADERDATA, this);
    } else if (request_.method == "GET") {
      // The server compresses only large answers.
      set(CURLOPT_ACCEPT_ENCODING, "gzip");
    }
    multi_->add(easy_, *this);
  }

  ~Exchange() override { multi_->remove(easy_); }

  // In both, the receiver is kept alive across a call that may destroy this object.
  void deliver() override {
    const auto receiver = receiver_;
    if (port_ == 0 && request_.path.contains("watch=true")) {
      port_ = http2_port();
      multi_->note_answer_on(port_);
    }
    std::string bytes = std::exchange(body_, {});
    receiver->on_data(bytes);
    bytes.clear();
    if (bytes.capacity() > spare_buffer_.capacity() && bytes.capacity() <= 2 * kStreamBufferBytes)
      spare_buffer_.swap(bytes);
  }

  long streams_on() const override { return port_; }

  void end_stream() override {
    const auto receiver = receiver_;
    flush_.reset();
    receiver->on_done(Response{200});
  }

  void finish(CURLcode code) override {
    const auto receiver = receiver_;
    flush_.reset();
    if (code == CURLE_OK) {
      if (request_.method != "GET") report_answer_time();
      if (request_.pool != ConnectionPool::Calls && !receiver->on_data)
        multi_->note_answer_on(http2_port());
      if (status() >= 400) hide_token(body_);
      const std::chrono::seconds retry_after(
          std::min<curl_off_t>(info<curl_off_t>(CURLINFO_RETRY_AFTER), 3600));
      receiver->on_done(Response{status(), std::move(body_), retry_after});
      return;
    }
    const bool sent =
        info<curl_off_t>(CURLINFO_PRETRANSFER_TIME_T) > 0 || info<long>(CURLINFO_REQUEST_SIZE) > 0;
    receiver->on_done(std::unexpected(
        Error{sent ? Failure::OutcomeUnknown : Failure::Unavailable, explain(code)}));
  }

 private:
  void report_answer_time() const {
    const auto took = std::chrono::floor<Duration>(std::chrono::microseconds(
        info<curl_off_t>(CURLINFO_TOTAL_TIME_T) - info<curl_off_t>(CURLINFO_PRETRANSFER_TIME_T)));
    endpoint_->fastest_write = std::min(endpoint_->fastest_write, took);
    Loop& loop = endpoint_->loop;
    loop.read_pace().write_answered(took - endpoint_->fastest_write, loop.now().steady);
  }

  long http2_port() const {
    return info<long>(CURLINFO_HTTP_VERSION) == CURL_HTTP_VERSION_2_0
               ? info<long>(CURLINFO_LOCAL_PORT)
               : 0;
  }

  int status() const { return static_cast<int>(info<long>(CURLINFO_RESPONSE_CODE)); }

  void set_message() {
    std::vector<std::string> headers = headers_for(endpoint_->credentials);
    headers.emplace_back("Accept: application/json");
    if (!request_.body.empty()) {
      headers.push_back(fmt::format("Content-Type: {}", request_.content_type));
      headers.emplace_back("Expect:");
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_POSTFIELDS, request_.body.data());
    }
    headers_ = list_of(headers);
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_CUSTOMREQUEST, std::string(request_.method).c_str());
  }

  // To read the answer to one more request, libcurl must work through all that came before it.
  void flush_soon() {
    needs_flush_ = true;
    if (flush_) return;
    flush_ = endpoint_->loop.after(kFlushAfter, [this] {
      needs_flush_ = false;
      const auto flushed = [this](const Result<Response>& /*response*/) {
        flush_.reset();
        if (needs_flush_) flush_soon();
      };
      flush_ =
          std::make_unique<Exchange>(multi_, endpoint_, Request{.path = std::string(kProbePath)},
                                     Receiver{.on_done = flushed});
    });
  }

  size_t buffer_bytes() const { return receiver_->on_data ? kStreamBufferBytes : kCallBufferBytes; }

  bool may_have_unread_frames() const {
    return body_.size() + kRoomForHeaders >= buffer_bytes() && leaves_frames_unread() &&
           info<long>(CURLINFO_HTTP_VERSION) == CURL_HTTP_VERSION_2_0;
  }

  static size_t on_header(char* /*line*/, size_t /*one*/, size_t size, void* exchange) {
    auto& self = *static_cast<Exchange*>(exchange);
    if (self.status() == 200) self.multi_->has_data(self.easy_);
    return size;
  }

  static size_t on_body(char* bytes, size_t /*one*/, size_t size, void* exchange) {
    auto& self = *static_cast<Exchange*>(exchange);
    if (self.body_.size() + size > kMaxResponseBytes) return 0;
    if (self.receiver_->on_data && self.body_.empty()) self.body_.swap(spare_buffer_);
    self.body_.append(bytes, size);
    if (self.may_have_unread_frames()) self.flush_soon();
    if (self.receiver_->on_data && self.status() == 200) self.multi_->has_data(self.easy_);
    return size;
  }

  // A new one of this size would be fresh pages from the kernel each time.
  static inline thread_local std::string spare_buffer_;

  std::shared_ptr<CurlMulti> multi_;
  Request request_;
  std::shared_ptr<Receiver> receiver_;
  StringList headers_{nullptr, curl_slist_free_all};
  std::string body_;
  long port_ = 0;
  bool needs_flush_ = false;
  Handle flush_;
};

class CurlTransport final : public Transport {
 public:
  CurlTransport(Loop& loop, Credentials credentials)
      : endpoint_(std::make_shared<Endpoint>(loop, std::move(credentials))),
        token_read_at_(loop.now().steady) {
    endpoint_->server = ServerUrl::parse(endpoint_->credentials.server).value_or(ServerUrl{});
  }

  Handle send(Request request, Receiver receiver) override {
    refresh_token();
    if (request.pool == ConnectionPool::Own)
      return send_on_own_connection(endpoint_, std::move(request), std::move(receiver));
    std::shared_ptr<CurlMulti>& multi = pools_[static_cast<size_t>(request.pool)];
    if (!multi) multi = std::make_shared<CurlMulti>(endpoint_->loop);
    return std::make_unique<Exchange>(multi, endpoint_, std::move(request), std::move(receiver));
  }

  // libcurl goes on reusing a dead connection for as long as its multi handle lives.
  void renew(ConnectionPool pool) override { pools_[static_cast<size_t>(pool)].reset(); }

 private:
  void refresh_token() {
    Credentials& credentials = endpoint_->credentials;
    const SteadyTime now = endpoint_->loop.now().steady;
    if (credentials.token_file.empty() || now - token_read_at_ < 1min) return;
    token_read_at_ = now;
    credentials.token = read_token(credentials.token_file).value_or(credentials.token);
  }

  std::shared_ptr<Endpoint> endpoint_;
  SteadyTime token_read_at_;
  std::array<std::shared_ptr<CurlMulti>, 3> pools_;
};

}  // namespace

std::unique_ptr<Transport> make_curl_transport(Loop& loop, Credentials credentials) {
  return std::make_unique<CurlTransport>(loop, std::move(credentials));
}

}  // namespace kferry::kube
