#include "manager/kubectl/console/call_pool.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace kferry::kubectl::console {
namespace {

constexpr size_t kCallThreads = 12;

}  // namespace

CallPool::CallPool(Options options)
    : options_(std::move(options)),
      threads_(std::make_unique<boost::asio::thread_pool>(kCallThreads)) {}

CallPool::~CallPool() = default;

CallPool::Outcome CallPool::start(Call call) {
  std::promise<Result<Json>> promise;
  auto outcome = std::make_shared<std::future<Result<Json>>>(promise.get_future());
  boost::asio::post(*threads_, [this, call = std::move(call), promise = std::move(promise),
                                wanted = std::weak_ptr(outcome)]() mutable {
    if (!wanted.expired()) promise.set_value(make(call));
  });
  return outcome;
}

Result<Json> CallPool::make(const Call& call) const {
  // A session keeps its connection, and what an exec plugin gave it.
  thread_local std::unique_ptr<Session> session;
  if (!session) session = TRY(Session::open(options_));
  const std::string own_namespace = session->ns;
  Result<Json> result = call(*session);
  session->ns = own_namespace;
  if (!result && (result.error().kind == Failure::Unavailable ||
                  result.error().kind == Failure::OutcomeUnknown))
    session.reset();
  return result;
}

}  // namespace kferry::kubectl::console
