#include "common/metrics/metered_loop.h"

#include "common/kube/credentials/url.h"

namespace kferry::metrics {
namespace {

constexpr std::array kLagBuckets{0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0};
constexpr Metric kLag{"kferry_loop_lag_seconds",
                      "How late the event loop ran a timer that is due ten times a second.",
                      {},
                      kLagBuckets};

// These two have the names, labels and buckets that Go's Kubernetes client gives them.
constexpr Metric kRequests{"rest_client_requests_total",
                           "Requests to API servers. The code is <error> if there was no answer.",
                           {"code", "method"}};
constexpr std::array kRequestBuckets{0.005, 0.025, 0.1, 0.25, 0.5,  1.0,
                                     2.0,   4.0,   8.0, 15.0, 30.0, 60.0};
constexpr Metric kRequestTime{"rest_client_request_duration_seconds",
                              "Time until an API server's answer, or for a watch its headers.",
                              {"verb"},
                              kRequestBuckets};
constexpr std::string_view kNoAnswer = "<error>";
// A request that is dropped unanswered after this long has run into a deadline. One that is
// dropped sooner was merely no longer wanted, and is not counted.
constexpr Duration kGivenUpAfter = 5s;

class MeteredExchange final : public kube::Pending {
 public:
  // The receiver may destroy this, so it is called last.
  MeteredExchange(const kube::Clock& clock, std::shared_ptr<MetricSet> metric_set,
                  kube::Transport& transport, kube::Request request, kube::Receiver receiver)
      : clock_(clock),
        metric_set_(std::move(metric_set)),
        method_(request.method),
        began_(clock.now().steady) {
    if (receiver.on_data) {
      receiver.on_data = [this, next = std::move(receiver.on_data)](const kube::Piece& piece) {
        record("200");
        next(piece);
      };
    }
    receiver.on_done = [this, next = std::move(receiver.on_done)](Result<kube::Response> response) {
      record(response ? std::to_string(response->status) : kNoAnswer);
      next(std::move(response));
    };
    inner_ = transport.send(std::move(request), std::move(receiver));
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory throws.
  ~MeteredExchange() override {
    if (metric_set_ && clock_.now().steady - began_ >= kGivenUpAfter) record(kNoAnswer);
  }

 private:
  void record(std::string_view code) {
    const std::shared_ptr<MetricSet> metric_set = std::exchange(metric_set_, nullptr);
    if (!metric_set) return;
    metric_set->count(kRequests, {code, method_});
    metric_set->observe(kRequestTime, {method_}, clock_.now().steady - began_);
  }

  const kube::Clock& clock_;
  std::shared_ptr<MetricSet> metric_set_;  // Null once it is counted.
  std::string method_;
  SteadyTime began_;
  kube::Handle inner_;
};

class MeteredTransport final : public kube::Transport {
 public:
  MeteredTransport(const kube::Clock& clock, std::shared_ptr<MetricSet> metric_set,
                   std::unique_ptr<kube::Transport> inner)
      : clock_(clock), metric_set_(std::move(metric_set)), inner_(std::move(inner)) {}

  kube::Handle send(kube::Request request, kube::Receiver receiver) override {
    return std::make_unique<MeteredExchange>(clock_, metric_set_, *inner_, std::move(request),
                                             std::move(receiver));
  }

  void renew(kube::ConnectionPool pool) override { inner_->renew(pool); }

 private:
  const kube::Clock& clock_;
  std::shared_ptr<MetricSet> metric_set_;
  std::unique_ptr<kube::Transport> inner_;
};

}  // namespace

LoopMeter::LoopMeter(kube::Clock& clock) : clock_(clock) { schedule_lag_timer(); }

void LoopMeter::schedule_lag_timer() {
  lag_timer_ = clock_.after(kLagInterval, [this, due = clock_.now().steady + kLagInterval] {
    own_.observe(kLag, {}, clock_.now().steady - due);
    // Not as a transport goes: with new credentials, the next one follows in the same turn.
    std::erase_if(hosts_, [](const auto& entry) { return entry.second.use_count() == 1; });
    schedule_lag_timer();
  });
}

std::unique_ptr<kube::Transport> LoopMeter::meter(std::unique_ptr<kube::Transport> transport,
                                                  const std::string& server) {
  const Result<kube::ServerUrl> url = kube::ServerUrl::parse(server);
  std::shared_ptr<MetricSet>& metric_set = hosts_[url ? url->authority() : ""];
  if (!metric_set) metric_set = std::make_shared<MetricSet>();
  return std::make_unique<MeteredTransport>(clock_, metric_set, std::move(transport));
}

void LoopMeter::collect(Scrape& scrape) {
  own_.collect({scrape});
  for (const auto& [host, metric_set] : hosts_) metric_set->collect({scrape, "", {{"host", host}}});
}

std::unique_ptr<kube::Transport> MeteredLoop::connect(kube::Credentials credentials) {
  const std::string server = credentials.server;
  return meter_.meter(Loop::connect(std::move(credentials)), server);
}

}  // namespace kferry::metrics
