// A thread that speaks TLS and HTTP, decompresses, parses and decodes, so that the loop which
// decides only takes in objects.
#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "common/kube/loop/decoder.h"
#include "common/kube/loop/loop.h"
#include "common/kube/loop/outbox.h"

namespace kferry::kube {

class IoThread {
 public:
  // While the owner is this far behind, the thread waits, and so holds the servers back.
  static constexpr size_t kMostBytesAhead = size_t{4} << 20;

  explicit IoThread(Loop& owner);
  ~IoThread();

  // For the owner's thread, and not for ConnectionPool::Own.
  std::unique_ptr<Transport> connect(Credentials credentials);

 private:
  class Exchange;
  class Connector;

  // Runs it on the owner's loop. `bytes` is the size of the text that it stands for.
  void hand_over(size_t bytes, std::function<void()> delivery);

  Loop loop_;
  Outbox to_thread_;
  // Shared with the deliveries, which may outlast this.
  std::shared_ptr<std::atomic<int64_t>> bytes_ahead_ = std::make_shared<std::atomic<int64_t>>();
  // These three are only for the thread itself.
  Outbox to_owner_;
  ObjectReader reader_;
  bool is_over_ = false;
  std::jthread thread_;
};

}  // namespace kferry::kube
