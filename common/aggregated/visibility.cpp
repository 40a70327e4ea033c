#include "common/aggregated/visibility.h"

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include "common/base/text.h"

namespace kferry::aggregated {
namespace {

constexpr std::string_view kSubresource = "pendingworkloads";
constexpr const Kind& kSummary = kinds::kPendingWorkloadsSummary;

Json item_of(const Workload& workload, int64_t in_cluster_queue, int64_t in_local_queue) {
  Json metadata = Json::object({{"name", workload.meta.key.name},
                                {"namespace", workload.meta.key.ns},
                                {"creationTimestamp", format_time(workload.meta.created)}});
  if (workload.meta.controller)
    metadata.edit("ownerReferences").push(workload.meta.controller->encode());
  for (const auto& [uid, member] : workload.members)
    metadata.edit("ownerReferences").push(member.encode());
  return Json::object({{"metadata", std::move(metadata)},
                       {"priority", workload.spec.priority},
                       {"localQueueName", workload.spec.queue_name},
                       {"positionInClusterQueue", in_cluster_queue},
                       {"positionInLocalQueue", in_local_queue}});
}

int64_t count_in(const serve::HttpRequest& request, std::string_view name) {
  const std::string_view text = request.parameter(name);
  const std::optional<int64_t> count = text.empty() ? 0 : parse_integer(text);
  if (!count) throw Refusal(400, fmt::format("{} must be a whole number", name));
  return std::max<int64_t>(*count, 0);
}

class Visibility final : public Group {
 public:
  Visibility(kube::Loop& own, kube::Loop& owner, FindPending find)
      : own_(own), owner_(owner), find_(std::move(find)) {}

  std::string_view api_version() const override { return api_version_; }

  std::vector<Resource> resources() const override {
    return {{"clusterqueues/pendingworkloads", false, kSummary.name, {"get"}},
            {"localqueues/pendingworkloads", true, kSummary.name, {"get"}}};
  }

  Task<Json> serve(const Call* call) override {
    std::span<const std::string> path = call->path;
    Key queue;
    if (path.size() == 5 && path[0] == "namespaces") {
      queue.ns = path[1];
      path = path.subspan(2);
    }
    if (path.size() != 3 || path[0] != (queue.ns.empty() ? "clusterqueues" : "localqueues") ||
        path[2] != kSubresource)
      refuse_unknown_path();
    queue.name = path[1];
    if (call->http.method != "GET") throw Refusal(405, "pending Workloads can only be read");
    const Page page{count_in(call->http, "offset"), count_in(call->http, "limit")};
    co_await call->authorize(
        {"get", std::string(kSummary.group), path[0], path[2], queue.ns, queue.name});
    co_return summary_of(*co_await sorted_for(queue), queue, page);
  }

 private:
  struct Snapshot {
    std::shared_ptr<const PendingWorkloads> sorted;
    kube::Handle expiry;
  };

  // A long queue's is used again for a while, so that callers cannot keep the scheduler copying.
  Task<std::shared_ptr<const PendingWorkloads>> sorted_for(Key queue) {
    constexpr size_t kWorkloadsPerMillisecond = 50;
    if (snapshots_.contains(queue)) co_return snapshots_.at(queue).sorted;
    Result<PendingWorkloads> pending =
        co_await kube::await<PendingWorkloads>([this, &queue](const auto& done) {
          return owner_.after({}, [this, queue, done = done] {
            boost::asio::post(own_.context(), [done = done, found = find_(queue)]() mutable {
              done(std::move(found));
            });
          });
        });
    if (!pending)
      throw Refusal(pending.error().kind == Failure::NotFound ? 404 : 503, pending.error().message);
    std::ranges::sort(*pending, std::less());
    const Duration life(pending->size() / kWorkloadsPerMillisecond);
    auto sorted = std::make_shared<const PendingWorkloads>(std::move(*pending));
    if (life > Duration{})
      snapshots_[queue] = {sorted, own_.after(life, [this, queue] { snapshots_.erase(queue); })};
    co_return sorted;
  }

  const std::string api_version_ = kSummary.api_version();
  kube::Loop& own_;
  kube::Loop& owner_;
  FindPending find_;
  std::map<Key, Snapshot> snapshots_;
};

}  // namespace

Json summary_of(const PendingWorkloads& sorted, const Key& queue, Page page) {
  constexpr int64_t kDefaultLimit = 1000;
  constexpr int64_t kHighestLimit = 100'000;
  const int64_t limit = page.limit == 0 ? kDefaultLimit : std::min(page.limit, kHighestLimit);
  Json::Array items;
  std::map<Key, int64_t> ahead;
  int64_t skipped = 0;
  for (int64_t at = 0; at < std::ssize(sorted) && std::ssize(items) < limit; ++at) {
    const scheduler::PendingWorkload& each = sorted[static_cast<size_t>(at)];
    if (!queue.ns.empty() && each.local_queue != queue) continue;
    const int64_t in_local_queue = ahead[each.local_queue]++;
    if (skipped++ >= page.offset) items.push_back(item_of(*each.workload, at, in_local_queue));
  }
  // The last field is ours.
  return Json::object({{"apiVersion", kSummary.api_version()},
                       {"kind", kSummary.name},
                       {"metadata", Json::object()},
                       {"items", std::move(items)},
                       {"pendingInClusterQueue", std::ssize(sorted)}});
}

std::unique_ptr<Group> make_visibility(kube::Loop& own, kube::Loop& owner, FindPending find) {
  return std::make_unique<Visibility>(own, owner, std::move(find));
}

}  // namespace kferry::aggregated
