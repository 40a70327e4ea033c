#include "common/kube/loop/curl_multi.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <utility>
#include <vector>

namespace kferry::kube {

using Descriptor = boost::asio::posix::stream_descriptor;

// libcurl owns the file descriptor, and gets it back with the options that it had. Asio only waits
// on it.
struct CurlMulti::Socket {
  Socket(boost::asio::io_context& context, curl_socket_t fd) : descriptor(context, fd) {}
  ~Socket() {
    stop_gathering();
    cork(false);
    descriptor.release();
  }

  // Until the timer ends, the kernel reports only the connection's end or many bytes, which keeps a
  // list at full speed.
  void gather_until(Handle timer) {
    if (!gathering) set_option(SOL_SOCKET, SO_RCVLOWAT, kMostGatheredBytes);
    gathering = std::move(timer);
  }

  void stop_gathering() {
    if (std::exchange(gathering, nullptr)) set_option(SOL_SOCKET, SO_RCVLOWAT, 1);
  }

  void cork(bool on) {
    if (std::exchange(corked, on) != on) set_option(IPPROTO_TCP, TCP_CORK, on ? 1 : 0);
  }

  size_t unread_bytes() {
    Descriptor::bytes_readable bytes;
    boost::system::error_code error;
    descriptor.io_control(bytes, error);
    return error ? 0 : bytes.get();
  }

  // The options only save work, so a refusal does no harm.
  void set_option(int level, int name, int value) {
    setsockopt(descriptor.native_handle(), level, name, &value, sizeof value);
  }

  Descriptor descriptor;
  int wanted = 0;   // CURL_POLL_IN and CURL_POLL_OUT
  int awaited = 0;  // The same, for the waits that Asio holds.
  Handle gathering;
  bool corked = false;
};

CurlMulti::CurlMulti(Loop& loop) : loop_(loop), handle_(curl_multi_init()) {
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
  has_unsent_ = true;
  curl_multi_add_handle(handle_, easy);
}

void CurlMulti::remove(CURL* easy) {
  if (transfers_.erase(easy) > 0) curl_multi_remove_handle(handle_, easy);
  std::erase(with_data_, easy);
}

void CurlMulti::has_data(CURL* easy) {
  if (with_data_.empty() || with_data_.back() != easy) with_data_.push_back(easy);
}

void CurlMulti::note_answer_on(long port) {
  if (port <= 0) return;
  const long before = std::exchange(port_, port);
  if (before == 0 || before == port || tidying_) return;
  tidying_ = loop_.after(std::max(next_tidying_ - loop_.now().steady, Duration{}),
                         [this] { shared_from_this()->end_streams_left_behind(); });
}

void CurlMulti::end_streams_left_behind() {
  // A connection with so many may just be full.
  constexpr size_t kManyStreams = 100;
  // Where there are two for good reason, the watches of one are renewed needlessly, but seldom.
  next_tidying_ = loop_.now().steady + 1min;
  tidying_.reset();
  std::map<long, std::vector<CURL*>> by_port;
  for (const auto& [easy, transfer] : transfers_) by_port[transfer->streams_on()].push_back(easy);
  for (const auto& [port, streams] : by_port) {
    if (port <= 0 || port == port_ || streams.size() >= kManyStreams) continue;
    for (CURL* easy : streams) {
      // Ending one may have cancelled another.
      const auto found = transfers_.find(easy);
      if (found == transfers_.end() || found->second->streams_on() != port) continue;
      Transfer* transfer = found->second;
      remove(easy);
      transfer->end_stream();
    }
  }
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
  self.wanted_timer_ = Duration(milliseconds);
  if (!self.is_acting_) self.set_timer();
  return 0;
}

void CurlMulti::set_timer() {
  const std::optional<Duration> delay = std::exchange(wanted_timer_, std::nullopt);
  if (!delay) return;
  timer_ = *delay < Duration{}
               ? nullptr
               : loop_.after(*delay, [this] { shared_from_this()->act(CURL_SOCKET_TIMEOUT, 0); });
}

void CurlMulti::await(const std::shared_ptr<Socket>& socket, int direction) {
  if ((socket->wanted & direction) == 0 || (socket->awaited & direction) != 0) return;
  socket->awaited |= direction;
  socket->descriptor.async_wait(
      direction == CURL_POLL_IN ? Descriptor::wait_read : Descriptor::wait_write,
      [this, weak = std::weak_ptr(socket), direction](boost::system::error_code /*error*/) {
        if (weak.expired()) return;
        weak.lock()->awaited &= ~direction;
        serve(weak, direction);
      });
}

// The socket is held weakly and never across act(): libcurl may close it there and get the same
// number for another, which Asio can only register once this one is released.
void CurlMulti::serve(const std::weak_ptr<Socket>& weak, int direction) {
  const auto self = shared_from_this();
  const bool reading = direction == CURL_POLL_IN;
  if (reading) weak.lock()->stop_gathering();
  const curl_socket_t fd = weak.lock()->descriptor.native_handle();
  act(fd, reading ? CURL_CSELECT_IN : CURL_CSELECT_OUT);
  const std::shared_ptr<Socket> socket = weak.lock();
  if (!socket) return;
  if (reading) gather(socket, 0);
  await(socket, direction);
}

void CurlMulti::gather(const std::shared_ptr<Socket>& socket, int turns_passed) {
  const Duration wait = loop_.read_pace().wait(loop_.now().steady);
  // Bytes that the last read left must not wait a second time.
  if (wait == 0ms || (turns_passed == 0 && socket->unread_bytes() > 0))
    return socket->stop_gathering();
  // Only watches have a port.
  const auto turn = port_ > 0 ? ReadTimer::Turn::Events : ReadTimer::Turn::Answers;
  socket->gather_until(loop_.read_timer().add(
      wait, turn,
      [this, weak = std::weak_ptr(socket), turns_passed] { read_gathered(weak, turns_passed); }));
}

void CurlMulti::read_gathered(const std::weak_ptr<Socket>& weak, int turns_passed) {
  // Fewer are only headers or flow control, for which libcurl would still visit every stream.
  constexpr size_t kFewestBytes = 128;
  // Then the connection is idle, and its next bytes are read at once.
  constexpr int kMostTurnsPassed = 4;
  const size_t bytes = weak.lock()->unread_bytes();
  if (bytes >= (turns_passed == 0 ? kFewestBytes : 1)) return serve(weak, CURL_POLL_IN);
  if (turns_passed < kMostTurnsPassed) {
    gather(weak.lock(), turns_passed + 1);
  } else {
    weak.lock()->stop_gathering();
  }
  // Not every kernel reports the bytes that came before the gathering ended.
  if (!weak.lock()->gathering && weak.lock()->unread_bytes() > 0) serve(weak, CURL_POLL_IN);
}

// libcurl often asks to be called again at once: for each frame of another stream, and between a
// request's headers and its body.
void CurlMulti::act(curl_socket_t fd, int events) {
  // Then the loop's other work gets a turn.
  constexpr int kMostRounds = 32;
  const bool sends = has_unsent_;
  is_acting_ = true;
  act_once(fd, events);
  for (int round = 1; round < kMostRounds && wanted_timer_ == Duration{}; ++round) {
    wanted_timer_ = -1ms;
    act_once(CURL_SOCKET_TIMEOUT, 0);
  }
  is_acting_ = false;
  for (const auto& [number, socket] : sockets_) {
    socket->cork(false);
    if (sends && !socket->gathering) gather(socket, 0);
  }
  set_timer();
}

void CurlMulti::act_once(curl_socket_t fd, int events) {
  // Corked, the headers and bodies of all new requests leave in one packet.
  if (std::exchange(has_unsent_, false)) {
    for (const auto& [number, socket] : sockets_) socket->cork(true);
  }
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
    if (!transfer->outlasts_its_finish()) remove(easy);
    transfer->finish(code);
  }
}

}  // namespace kferry::kube
