#include "e2e/simulation/network.h"

#include <algorithm>
#include <set>
#include <utility>

namespace kferry::simulation {
namespace {

std::unexpected<Error> refused() {
  return std::unexpected(Error{Failure::Unavailable, "connection refused"});
}

std::unexpected<Error> reset() {
  return std::unexpected(Error{Failure::OutcomeUnknown, "connection reset"});
}

}  // namespace

// One client's way to one server. It keeps the account of contact that the referee goes by.
struct Network::Line {
  void count_watch(int change) {
    open += change;
    const bool is_whole = open >= std::ssize(listed);
    if (&site == &from.home || std::exchange(whole, is_whole) == is_whole) return;
    Machine::Contact& contact = from.contacts[site.name];
    if (whole && ++contact.whole_connections == 1) contact.gaps.back().second = timeline.elapsed();
    if (!whole && --contact.whole_connections == 0) {
      contact.gaps.emplace_back(timeline.elapsed(), Duration::max());
    }
  }

  Timeline& timeline;
  Machine& from;
  FakeCluster& site;
  Process& process;  // Gone once all its exchanges are closed.
  std::set<std::string> listed;
  int open = 0;
  bool whole = false;
};

struct Network::Exchange {
  bool writes() const { return request.method != "GET"; }
  std::string text() const {
    return fmt::format("{} to {}: {} {}", line->from.name, line->site.name, request.method,
                       request.path.substr(0, request.path.find('?')));
  }
  void close() {
    closed = true;
    delivery.reset();
    lifetime.reset();
    if (std::exchange(streaming, false)) line->count_watch(-1);
  }

  std::shared_ptr<Line> line;
  kube::Request request;
  kube::Receiver receiver;
  Duration sent{};
  std::optional<FakeServer::Target> watched;
  // On their way to the client, in this order.
  std::optional<std::string> piece;
  std::optional<Result<kube::Response>> ending;
  Duration held_until{};
  bool streaming = false;
  bool closed = false;
  kube::Handle delivery;
  kube::Handle lifetime;
};

class Network::Claim final : public kube::Pending {
 public:
  explicit Claim(ExchangePtr exchange) : exchange_(std::move(exchange)) {}
  ~Claim() override {
    exchange_->close();
    exchange_->receiver = {};
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

 private:
  ExchangePtr exchange_;
};

class Network::Connection final : public kube::Transport {
 public:
  Connection(Network& network, Line line)
      : network_(network), line_(std::make_shared<Line>(std::move(line))) {}

  kube::Handle send(kube::Request request, kube::Receiver receiver) override {
    if (const size_t query = request.path.find('?'); query != std::string::npos) {
      line_->listed.insert(request.path.substr(0, query));
    }
    auto exchange = std::make_shared<Exchange>(line_, std::move(request), std::move(receiver),
                                               network_.timeline_.elapsed());
    network_.send(exchange);
    return std::make_unique<Claim>(std::move(exchange));
  }

  void renew(kube::ConnectionPool /*pool*/) override {}

 private:
  Network& network_;
  std::shared_ptr<Line> line_;
};

std::unique_ptr<kube::Transport> Network::connect(Machine& from, Process& process,
                                                  const std::string& server) {
  const auto site = std::ranges::find_if(
      sites_, [&](const FakeCluster& each) { return server.starts_with("https://" + each.name); });
  return std::make_unique<Connection>(*this, Line{timeline_, from, *site, process});
}

Outage Network::outage_of(const Exchange& exchange) const {
  const Line& line = *exchange.line;
  const Outage partition = &line.site != &line.from.home ? line.site.partition : Outage{};
  for (const Outage& each : {line.from.isolation, partition, line.site.down}) {
    if (each.until > timeline_.elapsed()) return each;
  }
  return {};
}

Duration Network::latency() { return timeline_.random.between(1ms, 12ms); }

void Network::send(const ExchangePtr& exchange) {
  Line& line = *exchange->line;
  Random& random = timeline_.random;
  if (!exchange->writes()) {
    travel(exchange, latency());
    return;
  }
  const Write write{line.from, line.site, exchange->request, exchange->sent};
  on_send(write);
  const Noise odds = noise(line.from, line.site);
  if (const std::optional<Duration> delay = delay_of(write)) {
    travel(exchange, *delay);
  } else if (random.percent(odds.lost_request)) {
    timeline_.note("lost request", exchange->text());
    if (random.percent(70)) end(exchange, reset());
  } else if (random.percent(odds.late_request)) {
    timeline_.note("late request", exchange->text());
    if (random.percent(50)) end(exchange, reset());
    travel(exchange, random.between(50ms, random.one_of<Duration>({1s, 8s, 45s})));
  } else {
    travel(exchange, latency());
  }
}

void Network::travel(const ExchangePtr& exchange, Duration time) {
  if (exchange->writes()) last_landing_ = std::max(last_landing_, timeline_.elapsed() + time);
  timeline_.in(time, [this, exchange] { arrive(exchange); });
}

void Network::arrive(const ExchangePtr& exchange) {
  Random& random = timeline_.random;
  // What its sender no longer waits for may not have left its buffers.
  if (exchange->closed && (!exchange->writes() || random.percent(35))) return;
  const Outage outage = outage_of(*exchange);
  if (outage.loud) {
    end(exchange, refused());
    return;
  }
  if (outage.until > timeline_.elapsed()) {
    if (random.percent(50)) travel(exchange, outage.until - timeline_.elapsed() + latency());
    return;
  }
  if (exchange->request.path == "/version" || exchange->request.path == kube::kProbePath) {
    end(exchange, kube::Response{200});
    return;
  }
  if (exchange->receiver.on_data) {
    open_watch(exchange);
    return;
  }
  // A daemon lists some twenty kinds, and with the same odds for each it would hardly ever start.
  const bool exposed = exchange->writes() || random.percent(10);
  const Noise odds = exposed ? noise(exchange->line->from, exchange->line->site) : Noise{};
  if (random.percent(odds.error)) {
    timeline_.note("server error", exchange->text());
    end(exchange, testing::refusal(random.one_of({401, 429, 500, 503}), "try again later"));
    return;
  }
  Result<kube::Response> response = land(*exchange, random.percent(odds.conflict));
  if (random.percent(odds.lost_reply)) {
    timeline_.note("lost reply", exchange->text());
    if (random.percent(70)) end(exchange, reset());
    return;
  }
  if (random.percent(odds.late_reply)) {
    timeline_.note("late reply", exchange->text());
    exchange->held_until =
        timeline_.elapsed() + random.between(50ms, random.one_of<Duration>({1s, 8s, 35s}));
  }
  end(exchange, std::move(response));
}

Result<kube::Response> Network::land(Exchange& exchange, bool after_rival) {
  FakeCluster& site = exchange.line->site;
  if (!exchange.writes()) return site.server.handle(exchange.request);
  if (after_rival) {
    const FakeServer::Target target(exchange.request.path);
    site.server.edit(target.collection, target.key, [&](Json& object) {
      timeline_.note("rival write", exchange.text());
      object.edit_at("metadata.annotations.rival") = std::to_string(version_of(object));
    });
  }
  const Write write{exchange.line->from, site, exchange.request, exchange.sent};
  const size_t changes = site.server.history().size();
  landing_ = &write;
  Result<kube::Response> response = site.server.handle(exchange.request);
  landing_ = nullptr;
  if (site.server.history().size() == changes) return response;
  if (exchange.closed) timeline_.note("write that landed unawaited", exchange.text());
  on_landed(write);
  return response;
}

void Network::open_watch(const ExchangePtr& exchange) {
  const FakeServer::Target& target = exchange->watched.emplace(exchange->request.path);
  uint64_t cursor = 0;
  stream(exchange, exchange->line->site.server.events_for(exchange->request.path, cursor));
  watches_[target.collection].push_back(exchange);
  exchange->lifetime =
      timeline_.after(parse_integer(target.option("timeoutSeconds")).value_or(0) * 1s,
                      [this, exchange] { end(exchange, kube::Response{200}); });
}

void Network::publish(const FakeCluster& site, const FakeServer::Change& change) {
  const auto found = watches_.find(change.collection);
  if (found == watches_.end()) return;
  found->second.remove_if([](const ExchangePtr& each) { return each->closed || each->ending; });
  for (const ExchangePtr& watch : found->second) {
    if (&watch->line->site != &site) continue;
    std::string event = FakeServer::event_for(*watch->watched, change);
    if (event.empty()) continue;
    if (timeline_.random.percent(noise(watch->line->from, site).late_event)) {
      timeline_.note("stale cache", watch->text());
      const Duration lag =
          timeline_.random.between(20ms, timeline_.random.one_of<Duration>({300ms, 5s}));
      watch->held_until = std::max(watch->held_until, timeline_.elapsed() + lag);
    }
    stream(watch, std::move(event));
  }
}

void Network::reset_cut_watches() {
  for (const auto& [collection, watches] : watches_) {
    for (const ExchangePtr& watch : watches) {
      if (watch->closed || !outage_of(*watch).loud) continue;
      watch->piece.reset();
      end(watch, reset());
    }
  }
}

void Network::stall(const FakeCluster& site, std::string_view collection, Duration time) {
  for (const ExchangePtr& watch : watches_[std::string(collection)]) {
    if (watch->closed || &watch->line->site != &site || timeline_.random.percent(25)) continue;
    timeline_.note("stale cache", watch->text());
    watch->held_until = std::max(watch->held_until, timeline_.elapsed() + time);
  }
}

void Network::expire_watches(FakeCluster& site) {
  site.server.compact();
  for (const auto& [collection, watches] : watches_) {
    const bool busy = collection == "workloads" || collection == "jobs" || collection == "pods" ||
                      collection == "statefulsets";
    for (const ExchangePtr& watch : watches) {
      if (watch->closed || &watch->line->site != &site) continue;
      if (!timeline_.random.percent(busy ? 70 : 10)) continue;
      timeline_.note("410", watch->text());
      watch->piece.reset();
      stream(watch, std::string(FakeServer::kExpired));
      end(watch, kube::Response{200});
    }
  }
}

void Network::stream(const ExchangePtr& exchange, std::string piece) {
  if (exchange->closed || exchange->ending) return;
  exchange->piece = exchange->piece ? std::move(*exchange->piece) + piece : std::move(piece);
  deliver_soon(exchange, latency());
}

void Network::end(const ExchangePtr& exchange, Result<kube::Response> response) {
  if (exchange->closed || exchange->ending) return;
  exchange->ending = std::move(response);
  deliver_soon(exchange, latency());
}

void Network::deliver_soon(const ExchangePtr& exchange, Duration delay) {
  if (exchange->delivery || exchange->closed) return;
  exchange->delivery =
      exchange->line->process.after(delay, [this, exchange] { deliver(exchange); });
}

void Network::deliver(const ExchangePtr& exchange) {
  exchange->delivery.reset();
  const Outage outage = outage_of(*exchange);
  const Duration due = std::max(exchange->held_until, outage.loud ? Duration{} : outage.until);
  if (due > timeline_.elapsed()) {
    deliver_soon(exchange, due - timeline_.elapsed() + latency());
    return;
  }
  // Either callback may drop the exchange's claim, and with it the receiver.
  const kube::Receiver receiver = exchange->receiver;
  if (const std::optional<std::string> piece = std::exchange(exchange->piece, std::nullopt)) {
    if (!std::exchange(exchange->streaming, true)) {
      exchange->line->count_watch(1);
      receiver.on_data("");
    }
    if (!exchange->closed && !piece->empty()) receiver.on_data(*piece);
  }
  if (exchange->closed || !exchange->ending) return;
  exchange->close();
  receiver.on_done(std::move(*exchange->ending));
}

}  // namespace kferry::simulation
