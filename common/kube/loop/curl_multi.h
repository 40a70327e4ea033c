// Drives one libcurl multi handle, and so one pool of connections, from the event loop.
#pragma once

#include <curl/curl.h>

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "common/kube/loop/loop.h"

namespace kferry::kube {

class CurlMulti : public std::enable_shared_from_this<CurlMulti> {
 public:
  // libcurl forbids most calls from inside its callbacks. So a transfer only collects there, and
  // is told afterwards, when it is free to do anything, its own removal included.
  class Transfer {
   public:
    virtual ~Transfer() = default;
    virtual void deliver() = 0;
    virtual void finish(CURLcode code) = 0;
    // One that only connects must stay in the multi handle for as long as it is used.
    virtual bool outlasts_its_finish() const { return false; }
    // For an open watch over HTTP/2, the local port of its connection.
    virtual long streams_on() const { return 0; }
    // As if the server had ended it in good order.
    virtual void end_stream() {}
  };

  // While reads are paced, a socket with this many bytes is read at once.
  static constexpr int kMostGatheredBytes = 96 << 10;

  explicit CurlMulti(Loop& loop);
  ~CurlMulti();

  void add(CURL* easy, Transfer& transfer);
  void remove(CURL* easy);
  // Asks for a call of deliver() once libcurl has returned.
  void has_data(CURL* easy);
  // After a GOAWAY the old streams stay where no new request goes, and no probe would find out if
  // that connection fell silent. So they are ended once a request has gone by another port.
  void note_answer_on(long port);

 private:
  struct Socket;

  static int on_socket(CURL* easy, curl_socket_t fd, int what, void* multi, void* socket);
  static int on_timer(CURLM* handle, long milliseconds, void* multi);
  void await(const std::shared_ptr<Socket>& socket, int direction);
  void serve(const std::weak_ptr<Socket>& weak, int direction);
  void gather(const std::shared_ptr<Socket>& socket, int turns_passed);
  void read_gathered(const std::weak_ptr<Socket>& weak, int turns_passed);
  void end_streams_left_behind();
  void set_timer();
  void act(curl_socket_t fd, int events);
  void act_once(curl_socket_t fd, int events);

  Loop& loop_;
  CURLM* handle_;
  Handle timer_;
  // What libcurl has asked for since the timer was set. Negative for no timer.
  std::optional<Duration> wanted_timer_;
  bool is_acting_ = false;
  std::map<curl_socket_t, std::shared_ptr<Socket>> sockets_;
  std::map<CURL*, Transfer*> transfers_;
  std::deque<CURL*> with_data_;
  bool has_unsent_ = false;
  long port_ = 0;
  SteadyTime next_tidying_;
  Handle tidying_;
};

}  // namespace kferry::kube
