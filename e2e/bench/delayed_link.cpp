#include "e2e/bench/delayed_link.h"

#include <array>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <deque>
#include <string>

namespace kferry::bench {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using SocketPtr = std::shared_ptr<Tcp::socket>;
using Moment = std::chrono::steady_clock::time_point;

// The pieces on their way in one direction, each with when it is due.
using Flight = std::deque<std::pair<Moment, std::string>>;

asio::awaitable<void> land(std::shared_ptr<Flight> flight, SocketPtr to) {
  asio::steady_timer timer(to->get_executor());
  for (; !flight->empty(); flight->pop_front()) {
    timer.expires_at(flight->front().first);
    co_await timer.async_wait(asio::use_awaitable);
    co_await asio::async_write(*to, asio::buffer(flight->front().second), asio::use_awaitable);
  }
}

asio::awaitable<void> carry(SocketPtr from, SocketPtr to, Duration one_way) {
  const auto flight = std::make_shared<Flight>();
  std::array<char, size_t{64} << 10> buffer{};
  for (;;) {
    const size_t size = co_await from->async_read_some(asio::buffer(buffer), asio::use_awaitable);
    flight->emplace_back(std::chrono::steady_clock::now() + one_way,
                         std::string(buffer.data(), size));
    if (flight->size() == 1) asio::co_spawn(to->get_executor(), land(flight, to), asio::detached);
  }
}

}  // namespace

struct DelayedLink::Listener {
  static asio::awaitable<void> serve(std::shared_ptr<Listener> self) {
    const auto executor = self->acceptor.get_executor();
    for (;;) {
      const auto near =
          std::make_shared<Tcp::socket>(co_await self->acceptor.async_accept(asio::use_awaitable));
      const auto far = std::make_shared<Tcp::socket>(executor);
      co_await far->async_connect(self->target, asio::use_awaitable);
      for (const auto& [from, to] : {std::pair(near, far), std::pair(far, near)}) {
        from->set_option(Tcp::no_delay(true));
        asio::co_spawn(executor, carry(from, to, self->one_way), [to](const auto& /*end*/) {
          boost::system::error_code ignored;
          to->shutdown(Tcp::socket::shutdown_both, ignored);
        });
      }
    }
  }

  Tcp::acceptor acceptor;
  Tcp::endpoint target;
  Duration one_way;
};

DelayedLink::DelayedLink(kube::Loop& loop, uint16_t target, Duration round_trip) {
  const auto loopback = asio::ip::address_v4::loopback();
  listener_ = std::make_shared<Listener>(Tcp::acceptor(loop.context(), {loopback, 0}),
                                         Tcp::endpoint(loopback, target), round_trip / 2);
  asio::co_spawn(loop.context(), Listener::serve(listener_), asio::detached);
}

DelayedLink::~DelayedLink() {
  boost::system::error_code ignored;
  listener_->acceptor.close(ignored);
}

uint16_t DelayedLink::port() const { return listener_->acceptor.local_endpoint().port(); }

}  // namespace kferry::bench
