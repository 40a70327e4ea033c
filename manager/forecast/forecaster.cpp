#include "manager/forecast/forecaster.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/kube/credentials/url.h"
#include "manager/forecast/snapshot.h"

namespace kferry::forecast {
namespace {

constexpr Duration kSnapshotLifetime = 1s;
constexpr Duration kWorkerTimeout = 2s;
constexpr Duration kRestSaved = 1min;
constexpr size_t kMostWaiting = 32;

template <typename T>
Task<std::map<Key, T>> list_on_hub(kube::Client* hub) {
  co_return decode_all<T>((co_await proxy::read_on_hub(hub, &T::kKind, {}))["items"].items());
}

}  // namespace

Task<std::shared_ptr<void>> Forecaster::take_turn() {
  if (turns_.size() == kMostWaiting)
    throw aggregated::Refusal(429, "the manager is busy with other forecasts");
  const uint64_t own = turns_.emplace_back(++last_turn_);
  const std::shared_ptr<void> turn(nullptr,
                                   [this, own](void* /*none*/) { std::erase(turns_, own); });
  while (turns_.front() != own)
    std::ignore =
        co_await kube::await<bool>([](const auto& /*done*/) { return kube::Handle(); }, 10ms);
  co_return turn;
}

// Side by side, so that one that hangs costs the others nothing.
Task<> Forecaster::read_workers(kube::Client* hub, fleet::Snapshot* snapshot) {
  std::vector<std::pair<std::shared_ptr<proxy::Worker>, fleet::WorkerQueues*>> reachable;
  for (auto& [key, cluster] : co_await list_on_hub<MultiKueueCluster>(hub)) {
    fleet::WorkerQueues& worker =
        snapshot->workers[key] = {.cluster = std::move(cluster), .lists_read = 0};
    if (!worker.cluster.conditions.is_true(condition::kActive)) continue;
    try {
      reachable.emplace_back(co_await workers_.connect(hub, key.name), &worker);
    } catch (const aggregated::Refusal&) {
      // It counts as unreachable.
      continue;
    }
  }
  if (reachable.empty()) co_return;
  std::vector<kube::Handle> calls;
  size_t answers = 0;
  std::ignore = co_await kube::await<bool>(
      [&](const auto& done) {
        const auto list = [&]<typename T>(kube::Client& client, std::map<Key, T>& objects,
                                          int& read) {
          calls.push_back(client.call(
              {.path = kube::path_of(T::kKind, {}) + "?resourceVersion=0"},
              [&objects, &read, &answers, &calls, done = done](const Result<Json>& answer) {
                if (answer) objects = decode_all<T>((*answer)["items"].items());
                read += answer ? 1 : 0;
                if (++answers == calls.size()) done(true);
              }));
        };
        for (const auto& [connection, worker] : reachable) {
          list(connection->client, worker->cluster_queues, worker->lists_read);
          list(connection->client, worker->local_queues, worker->lists_read);
        }
        return kube::Handle();
      },
      kWorkerTimeout);
}

Task<std::shared_ptr<const fleet::Snapshot>> Forecaster::snapshot(kube::Client* hub) {
  if (snapshot_ && loop_.now().steady < taken_at_ + kSnapshotLifetime) co_return snapshot_;
  fleet::Snapshot outside;
  outside.configs = co_await list_on_hub<MultiKueueConfig>(hub);
  outside.policies = co_await list_on_hub<DispatchPolicy>(hub);
  co_await read_workers(hub, &outside);
  for (const auto& [key, policy] : outside.policies) {
    if (!outside.configs.contains(key)) continue;
    for (const auto& [name, worker] : outside.workers)
      outside.configs.at(key).add_if_selected(worker.cluster, policy);
  }
  HubState state = co_await with_controllers<HubState>([this](core::Controllers& core) {
    return snapshot_of(core, config_, daemon_.loop.now().wall);
  });
  fleet::Snapshot whole = std::move(state).open();
  whole.configs = std::move(outside.configs);
  whole.policies = std::move(outside.policies);
  whole.workers = std::move(outside.workers);
  taken_at_ = loop_.now().steady;
  // It would keep old versions of all Workloads alive.
  expiry_ = loop_.after(kSnapshotLifetime, [this] { snapshot_.reset(); });
  co_return snapshot_ = std::make_shared<const fleet::Snapshot>(std::move(whole));
}

// A forecast is used again for as long as it took. So that callers cannot keep a core busy, each
// also costs five times that in rest, some of which may have been taken before.
Task<std::shared_ptr<const Forecaster::Starts>> Forecaster::starts(kube::Client* hub) {
  if (loop_.now().steady < starts_good_until_) co_return starts_;
  const std::shared_ptr<void> turn = co_await take_turn();
  const SteadyTime began = loop_.now().steady;
  if (began < starts_good_until_) co_return starts_;
  const std::shared_ptr<const fleet::Snapshot> taken = co_await snapshot(hub);
  // It is kept also if this caller cannot wait for it.
  co_return co_await compute<std::shared_ptr<const Starts>>([this, taken, began] {
    const auto made = std::make_shared<const Starts>(fleet::forecast_starts(*taken));
    boost::asio::post(loop_.context(), [this, made, began] {
      starts_ = made;
      const SteadyTime now = loop_.now().steady;
      rested_at_ = std::max(rested_at_, now - kRestSaved) + 5 * (now - began);
      starts_good_until_ = std::max(rested_at_, now + (now - began));
    });
    return made;
  });
}

}  // namespace kferry::forecast
