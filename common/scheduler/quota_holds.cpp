#include "common/scheduler/quota_holds.h"
#include <ranges>

#include "common/api/names.h"
#include "common/scheduler/backfill.h"
#include "common/scheduler/flavor_match.h"

namespace kferry::scheduler {
namespace {

// So many Workloads of one class are looked at for one that is short enough.
constexpr ptrdiff_t kBackfillDepth = 256;

// Those of other queues count only as far as these borrow what the holder needs.
void collect_releases(const QuotaNode& node, const QuotaNode& holder, const Usage& need,
                      const WorkloadInfos& workloads, WallTime now,
                      std::vector<Release>& releases) {
  for (const QuotaNode* child : node.children)
    collect_releases(*child, holder, need, workloads, now, releases);
  if (node.reservations == nullptr) return;
  std::vector<Release> own;
  own.reserve(node.reservations->evicting.size());
  for (const Reservation* each : node.reservations->evicting) own.push_back({now, &each->usage});
  for (const Reservation* each : node.reservations->active) {
    if (each->has_time_limit)
      own.push_back({*workloads.at(*each->key).workload->declared_end(now), &each->usage});
  }
  std::ranges::sort(own, {}, [](const Release& each) { return std::tie(each.at, *each.usage); });
  Usage released;
  const auto still_borrows = [&](const auto& each) {
    return node.projected(each.first) - amount_in(released, each.first) > node.quota(each.first);
  };
  for (const Release& each : own) {
    if (&node != &holder && std::ranges::none_of(need, still_borrows)) break;
    releases.push_back(each);
    add(released, *each.usage);
  }
}

// Whether the lowest cohort that has both could give the holder all that it needs beside `usage`.
bool share_enough(const QuotaNode& holder, const Usage& need, const QuotaNode& other, Usage usage) {
  const QuotaNode* cohort = holder.parent;
  while (cohort != nullptr && !other.is_under(*cohort)) cohort = cohort->parent;
  add(usage, need);
  return cohort != nullptr && cohort->has_room_for(usage);
}

}  // namespace

Usage usage_in_first_flavors(const Demand& demand, const ClusterQueueState& queue,
                             const Listers& listers) {
  Usage sum;
  for (const PodSetDemand& pod_set : demand.pod_sets) {
    for (const ResourceGroup& group : queue.object->spec.groups) {
      for (const FlavorQuotas& flavor : group.flavors) {
        Usage wanted;
        for (const std::string& resource : group.covered) {
          const Quantity each =
              resource == "pods" ? Quantity::units(1) : amount_of(pod_set.per_pod, resource);
          wanted[{flavor.flavor, resource}] = each.times(pod_set.min_count);
        }
        const auto is_too_much = [&](const auto& each) {
          return each.second > queue.node->capacity(each.first);
        };
        const ResourceFlavor* object = listers.flavors.named(flavor.flavor);
        if (object == nullptr || std::ranges::any_of(wanted, is_too_much) ||
            flavor_mismatch(pod_set, *object) ||
            dispatch_mismatch(pod_set, flavor.flavor, group, listers))
          continue;
        add(sum, wanted);
        break;
      }
    }
  }
  return sum;
}

void QuotaHolds::hold(const Entry& entry, const Listers& listers) {
  const WorkloadInfo& info = *entry.position.info;
  const Assignment& assignment = *entry.assignment;
  const bool has_flavors = assignment.mode != Assignment::Mode::NoFit || assignment.tas_version;
  holds_[*info.key] = {&info, *entry.demand().holds_until,
                       has_flavors ? assignment.usage
                                   : usage_in_first_flavors(entry.demand(), *entry.queue, listers),
                       assignment.tas_version.has_value()};
}

void QuotaHolds::hold(const WorkloadInfo& info, const Listers& listers) {
  const Demand& demand = *info.decision.demand;
  holds_[*info.key] = {&info, *demand.holds_until,
                       usage_in_first_flavors(demand, *info.queue, listers)};
}

bool QuotaHolds::applies(const Holder& holder, const Entry& entry, bool shares_fairly) {
  const WorkloadInfo& info = *holder.info;
  const QuotaNode* theirs = info.queue->node;
  if (theirs == nullptr || &theirs->root() != &entry.node().root() ||
      entry.position.priority > info.position.priority)
    return false;
  // A queue's own quota is its own, and so is its fair share of the rest.
  if (info.queue != entry.queue) {
    return entry.assignment->borrow_height > 0 &&
           !share_enough(*theirs, holder.need, entry.node(), entry.assignment->usage) &&
           !(shares_fairly && has_lower_share(entry.node(), *theirs));
  }
  const auto& ours = entry.demand().past_usage;
  const auto& holders = info.decision.demand->past_usage;
  // Under StrictFIFO the holder could not be tried before the entry has gone.
  return !entry.spec().strict_fifo && !(ours && holders && ours->score < holders->score);
}

const QueuePosition* QuotaHolds::first_to_pass(const Entry& entry, const WorkloadInfos& workloads,
                                               bool shares_fairly, WallTime now) const {
  std::vector<std::pair<std::string_view, BackfillWindow>> windows;  // With the holder's origin.
  for (const auto& [key, holder] : holds_) {
    if (now >= holder.until || !uses_any(entry.assignment->usage, holder.need) ||
        !applies(holder, entry, shares_fairly))
      continue;
    const QuotaNode& queue = *holder.info->queue->node;
    Usage free;
    for (const auto& [resource, amount] : holder.need) free[resource] = queue.free(resource);
    std::vector<Release> releases;
    // If its cohort has enough, it is the queue's own limit that it waits for.
    const bool is_at_its_limit = queue.parent != nullptr && queue.parent->has_room_for(holder.need);
    collect_releases(is_at_its_limit ? queue : queue.root(), queue, holder.need, workloads, now,
                     releases);
    BackfillWindow window = BackfillWindow::of(holder.need, free, std::move(releases), now);
    for (auto& [resource, amount] : window.spare) amount = holder.needs_nodes ? Quantity{} : amount;
    windows.emplace_back(holder.info->workload->meta.label(label::kOrigin), std::move(window));
  }
  const ptrdiff_t depth = entry.spec().strict_fifo ? 1 : kBackfillDepth;
  for (const QueuePosition& member : std::views::take((*entry.handle)->second.members, depth)) {
    const Workload& workload = *member.info->workload;
    // A hub's hold is no reason for a worker's own jobs to wait, or for another hub's.
    const auto lets_it_pass = [&](const auto& each) {
      return each.first != workload.meta.label(label::kOrigin) ||
             each.second.admits(entry.assignment->usage, workload.declared_end(now));
    };
    if (std::ranges::all_of(windows, lets_it_pass)) return &member;
  }
  return nullptr;
}

}  // namespace kferry::scheduler
