// The event loop that owns all state. Its header keeps Asio out of those who only start it.
#pragma once

#include <functional>
#include <memory>

#include "common/kube/credentials/kubeconfig.h"
#include "common/kube/loop/clock.h"
#include "common/kube/loop/read_pace.h"
#include "common/kube/loop/read_timer.h"
#include "common/kube/loop/transport.h"

namespace boost::asio {
class io_context;
}

namespace kferry::kube {

class IoThread;

// Tests derive from it to put their own time and servers under the shipped code.
class Loop : public Clock {
 public:
  Loop();
  // Lets cancelled coroutines end. Whatever uses the loop must be destroyed before it.
  ~Loop() override;

  Now now() const override;
  // With no delay, another thread may call it too.
  Handle after(Duration delay, std::function<void()> callback) override;
  virtual std::unique_ptr<Transport> connect(Credentials credentials);
  // Later transports move and parse their bytes on a thread that they share. See io_thread.h.
  void start_io_thread();

  // Calls back on SIGTERM or SIGINT.
  [[nodiscard]] Handle on_termination(std::function<void()> callback);
  // Handles events until `done` holds, which is asked after each.
  void run_until(const std::function<bool()>& done);
  // Handles what is ready, without waiting.
  void poll();

  boost::asio::io_context& context() { return *context_; }
  ReadPace& read_pace() { return read_pace_; }
  ReadTimer& read_timer() { return read_timer_; }

 private:
  ReadPace read_pace_;
  std::unique_ptr<boost::asio::io_context> context_;
  ReadTimer read_timer_{*this};
  std::unique_ptr<IoThread> io_thread_;
};

// The two that connect() chooses from. This one speaks HTTP/2 over TLS, by libcurl.
std::unique_ptr<Transport> make_curl_transport(Loop& loop, Credentials credentials);
// Each credential that the plugin gives gets a transport of its own from `loop.connect`.
std::unique_ptr<Transport> make_exec_transport(Loop& loop, Credentials credentials);

}  // namespace kferry::kube
