#include "common/kube/loop/io_thread.h"

#include <pthread.h>

#include <limits>
#include <utility>

#include "common/kube/loop/json_lines.h"

namespace kferry::kube {

// The receiver is touched only by the owner, and the wire only by the thread.
class IoThread::Exchange final : public Pending {
 public:
  Exchange(IoThread& io, std::shared_ptr<Transport> transport, Request request, Receiver receiver)
      : io_(io), caller_(std::make_shared<Caller>(std::move(receiver))) {
    Receiver parser{.on_done = std::bind_front(&Wire::finish, wire_.get())};
    if (caller_->receiver.on_data) parser.on_data = std::bind_front(&Wire::take, wire_.get());
    wire_->caller = caller_;
    wire_->decoder = caller_->decoder = request.decoder;
    io.to_thread_.add([wire = wire_, transport = std::move(transport), request = std::move(request),
                       parser = std::move(parser)]() mutable {
      wire->exchange = transport->send(std::move(request), std::move(parser));
    });
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory throws.
  ~Exchange() override {
    if (caller_->is_answered) return;
    io_.to_thread_.add([wire = std::move(wire_)] { wire->exchange.reset(); });
  }

 private:
  using Objects = std::vector<Decoder::Decoded>;

  struct Caller {
    void deliver(const Objects& objects, const std::function<void()>& delivery) const {
      return decoder ? decoder->deliver(objects, delivery) : delivery();
    }

    Receiver receiver;
    std::shared_ptr<Decoder> decoder;
    bool is_answered = false;
  };

  struct Wire {
    void take(const Piece& piece) {
      Objects objects;
      std::vector<Result<Json>> documents = lines.feed(piece.bytes, [&](std::string_view line) {
        return decoder ? io.reader_.read_event(line, decoder, objects) : Json::parse_served(line);
      });
      io.hand_over(piece.bytes.size(), [weak = caller, documents = std::move(documents),
                                        objects = std::move(objects)] {
        if (const auto waiting = weak.lock())
          waiting->deliver(objects, [&] { waiting->receiver.on_data(Piece(documents)); });
      });
    }

    void finish(Result<Response> response) {
      const size_t bytes = response ? response->body.size() : 0;
      Objects objects;
      if (response) {
        std::string body = std::move(response->body);
        response->document = decoder && response->status / 100 == 2
                                 ? io.reader_.read_answer(std::move(body), decoder, objects)
                                 : Json::parse_served(body);
      }
      // First, since the owner may drop the wire as soon as it has the answer.
      exchange.reset();
      io.hand_over(bytes, [weak = caller, response = std::move(response),
                           objects = std::move(objects)]() mutable {
        const auto waiting = weak.lock();
        if (!waiting) return;
        waiting->is_answered = true;
        waiting->deliver(objects, [&] { waiting->receiver.on_done(std::move(response)); });
      });
    }

    IoThread& io;
    std::weak_ptr<Caller> caller;
    ObjectReader::DecoderPtr decoder;
    JsonLines lines;
    Handle exchange;
  };

  IoThread& io_;
  std::shared_ptr<Caller> caller_;
  std::shared_ptr<Wire> wire_ = std::make_shared<Wire>(io_);
};

class IoThread::Connector final : public Transport {
 public:
  Connector(IoThread& io, Credentials credentials)
      : io_(io), inner_(make_curl_transport(io.loop_, std::move(credentials))) {}

  // NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory throws.
  ~Connector() override {
    io_.to_thread_.add([last = std::move(inner_)] {});
  }

  Handle send(Request request, Receiver receiver) override {
    return std::make_unique<Exchange>(io_, inner_, std::move(request), std::move(receiver));
  }

  void renew(ConnectionPool pool) override {
    io_.to_thread_.add([inner = inner_, pool] { inner->renew(pool); });
  }

 private:
  IoThread& io_;
  std::shared_ptr<Transport> inner_;
};

IoThread::IoThread(Loop& owner)
    : to_thread_(owner, loop_), to_owner_(loop_, owner), thread_([this] {
        pthread_setname_np(pthread_self(), "kferry-io");
        loop_.run_until([this] { return is_over_; });
        loop_.poll();
      }) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory throws.
IoThread::~IoThread() {
  // Nobody will catch up any more.
  bytes_ahead_->store(std::numeric_limits<int64_t>::min() / 2);
  bytes_ahead_->notify_one();
  to_thread_.add([this] { is_over_ = true; });
  to_thread_.flush();
}

std::unique_ptr<Transport> IoThread::connect(Credentials credentials) {
  return std::make_unique<Connector>(*this, std::move(credentials));
}

void IoThread::hand_over(size_t bytes, std::function<void()> delivery) {
  constexpr auto kMost = static_cast<int64_t>(kMostBytesAhead);
  // Several of them would make a long turn.
  constexpr int64_t kLargeDelivery = 64 << 10;
  const auto size = static_cast<int64_t>(bytes);
  int64_t ahead = bytes_ahead_->fetch_add(size) + size;
  to_owner_.add([counter = bytes_ahead_, size, delivery = std::move(delivery)] {
    delivery();
    if (counter->fetch_sub(size) > kMost) counter->notify_one();
  });
  if (size > kLargeDelivery || ahead > kMost) to_owner_.flush();
  for (; ahead > kMost; ahead = bytes_ahead_->load()) bytes_ahead_->wait(ahead);
}

}  // namespace kferry::kube
