#include "common/kube/curl_multi.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

namespace kferry::kube {

using Descriptor = boost::asio::posix::stream_descriptor;

namespace {

size_t unread_bytes(Descriptor& descriptor) {
  Descriptor::bytes_readable bytes;
  boost::system::error_code error;
  descriptor.io_control(bytes, error);
  return error ? 0 : bytes.get();
}

}  // namespace

// libcurl owns the file descriptor; Asio only waits on it.
struct CurlMulti::Socket {
  Socket(boost::asio::io_context& context, curl_socket_t fd) : descriptor(context, fd) {}
  ~Socket() { descriptor.release(); }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  Descriptor descriptor;
  int wanted = 0;   // CURL_POLL_IN and CURL_POLL_OUT
  int awaited = 0;  // The same, for the waits that Asio holds.
  Handle gathering;
  bool behind = false;  // The last read left bytes, which must not wait a second time.
};

CurlMulti::CurlMulti(Loop& loop, std::shared_ptr<const ReadPace> pace)
    : loop_(loop), pace_(std::move(pace)), handle_(curl_multi_init()) {
  curl_multi_setopt(handle_, CURLMOPT_SOCKETFUNCTION, on_socket);
  curl_multi_setopt(handle_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(handle_, CURLMOPT_TIMERFUNCTION, on_timer);
  curl_multi_setopt(handle_, CURLMOPT_TIMERDATA, this);
  curl_multi_setopt(handle_, CURLMOPT_PIPELINING, CURLPIPE_MULTIPLEX);
}

CurlMulti::~CurlMulti() {
  sockets_.clear();
  curl_multi_setopt(handle_, CURLMOPT_SOCKETFUNCTION, nullptr);
  curl_multi_setopt(handle_, CURLMOPT_TIMERFUNCTION, nullptr);
  curl_multi_cleanup(handle_);
}

void CurlMulti::add(CURL* easy, Transfer& transfer) {
  transfers_[easy] = &transfer;
  curl_multi_add_handle(handle_, easy);
}

void CurlMulti::remove(CURL* easy) {
  if (transfers_.erase(easy) > 0) curl_multi_remove_handle(handle_, easy);
  std::erase(with_data_, easy);
}

void CurlMulti::has_data(CURL* easy) {
  if (with_data_.empty() || with_data_.back() != easy) with_data_.push_back(easy);
}

int CurlMulti::on_socket(CURL* /*easy*/, curl_socket_t fd, int what, void* multi,
                         void* /*socket*/) {
  auto& self = *static_cast<CurlMulti*>(multi);
  if (what == CURL_POLL_REMOVE) {
    self.sockets_.erase(fd);
    return 0;
  }
  std::shared_ptr<Socket>& socket = self.sockets_[fd];
  if (!socket) socket = std::make_shared<Socket>(self.loop_.context(), fd);
  socket->wanted = what;
  self.await(socket, CURL_POLL_IN);
  self.await(socket, CURL_POLL_OUT);
  return 0;
}

int CurlMulti::on_timer(CURLM* /*handle*/, long milliseconds, void* multi) {
  auto& self = *static_cast<CurlMulti*>(multi);
  self.timer_ = milliseconds < 0
                    ? nullptr
                    : self.loop_.after(
                          Duration(milliseconds),
                          [&self] { self.shared_from_this()->act(CURL_SOCKET_TIMEOUT, 0); });
  return 0;
}

void CurlMulti::await(const std::shared_ptr<Socket>& socket, int direction) {
  if ((socket->wanted & direction) == 0 || (socket->awaited & direction) != 0) return;
  socket->awaited |= direction;
  socket->descriptor.async_wait(
      direction == CURL_POLL_IN ? Descriptor::wait_read : Descriptor::wait_write,
      [this, weak = std::weak_ptr(socket), direction](boost::system::error_code /*error*/) {
        if (!weak.expired()) on_ready(weak, direction);
      });
}

void CurlMulti::on_ready(const std::weak_ptr<Socket>& weak, int direction) {
  Socket& socket = *weak.lock();
  const bool may_gather = direction == CURL_POLL_IN && !socket.behind;
  const Duration wait = may_gather ? pace_->wait(loop_.now().steady) : 0ms;
  // A whole TLS record is worth a read of its own, which keeps a list at full speed.
  if (wait == 0ms || unread_bytes(socket.descriptor) >= CURL_MAX_WRITE_SIZE) {
    serve(weak, direction);
  } else {
    socket.gathering = loop_.after(wait, [this, weak] { serve(weak, CURL_POLL_IN); });
  }
}

// The socket is held weakly and never across act(): libcurl may close it there and get the same
// number for another, which Asio can only register once this one is released.
void CurlMulti::serve(const std::weak_ptr<Socket>& weak, int direction) {
  const auto self = shared_from_this();
  const bool reading = direction == CURL_POLL_IN;
  weak.lock()->awaited &= ~direction;
  const curl_socket_t fd = weak.lock()->descriptor.native_handle();
  act(fd, reading ? CURL_CSELECT_IN : CURL_CSELECT_OUT);
  const std::shared_ptr<Socket> socket = weak.lock();
  if (!socket) return;
  if (reading) {
    socket->behind = pace_->wait(loop_.now().steady) > 0ms && unread_bytes(socket->descriptor) > 0;
  }
  await(socket, direction);
}

void CurlMulti::act(curl_socket_t fd, int events) {
  int count = 0;
  curl_multi_socket_action(handle_, fd, events, &count);
  while (!with_data_.empty()) {
    CURL* easy = with_data_.front();
    with_data_.pop_front();
    transfers_.at(easy)->deliver();
  }
  while (const CURLMsg* message = curl_multi_info_read(handle_, &count)) {
    CURL* easy = message->easy_handle;
    const CURLcode code = message->data.result;
    Transfer* transfer = transfers_.at(easy);
    remove(easy);
    transfer->finish(code);
  }
}

}  // namespace kferry::kube
