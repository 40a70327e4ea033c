// Lets a coroutine wait for what takes a callback.
#pragma once

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "common/kube/client/client.h"
#include "common/kube/loop/connection.h"

namespace kferry::kube {

template <typename T>
using Start = std::function<Handle(std::function<void(Result<T>)> done)>;

// `done` must be called on the coroutine's own loop, and does nothing if that is too late.
template <typename T>
Task<Result<T>> await(Start<T> start, Duration limit = Client::kCallDeadline) {
  struct State {
    boost::asio::steady_timer timer;
    Result<T> result;
  };
  const auto state = std::make_shared<State>(
      boost::asio::steady_timer(co_await boost::asio::this_coro::executor, limit),
      std::unexpected(
          Error{Failure::OutcomeUnknown, "no answer within " + format_duration(limit)}));
  const Handle pending = start([weak = std::weak_ptr(state)](Result<T> result) {
    if (const auto waiting = weak.lock()) {
      waiting->result = std::move(result);
      waiting->timer.cancel();
    }
  });
  boost::system::error_code cancelled;
  co_await state->timer.async_wait(
      boost::asio::redirect_error(boost::asio::use_awaitable, cancelled));
  co_return std::move(state->result);
}

inline Task<Result<Json>> call(Client& client, Request request) {
  // The client's own deadline comes first, since it also replaces a dead connection.
  return await<Json>([&client, request = std::move(request)](
                         Client::Done done) { return client.call(request, std::move(done)); },
                     2 * Client::kCallDeadline);
}

}  // namespace kferry::kube
