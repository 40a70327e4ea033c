// Bytes both ways, for coroutines. Who does not read holds the sender back, and so buffers nothing.
#pragma once

#include <boost/asio/awaitable.hpp>
#include <span>
#include <string_view>

namespace kferry::kube {

template <typename T = void>
using Task = boost::asio::awaitable<T>;

// One read and one write may be under way at a time.
class Connection {
 public:
  virtual ~Connection() = default;
  // 0 once it has ended, broken or been cancelled.
  virtual Task<size_t> read(std::span<char> buffer) = 0;
  // False likewise.
  virtual Task<bool> write(std::string_view bytes) = 0;
};

}  // namespace kferry::kube
