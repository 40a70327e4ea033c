#include "manager/controllers/early_offers.h"

#include <algorithm>
#include <utility>

#include "common/api/names.h"

namespace kferry::manager {
namespace {

// The only nominee, if it has yet to answer and nothing says that it will not.
const dispatch::Worker* awaited_in(const workload::Draft& draft,
                                   const dispatch::Observation& seen) {
  const std::vector<std::string>& nominees = draft.status.nominated_clusters;
  if (nominees.size() != 1 || draft.status.dispatch.cause != DispatchCause::AwaitingAnswers)
    return nullptr;
  const auto worker = std::ranges::find(seen.workers, nominees.front(), &dispatch::Worker::name);
  const bool is_well = worker != seen.workers.end() && worker->connected && !worker->list_error &&
                       worker->state->last_error.empty();
  return is_well ? &*worker : nullptr;
}

bool may_be_early(const Workload& stored, const dispatch::Observation& seen) {
  const auto has_copy = [](const dispatch::Worker& each) {
    return each.workload != nullptr || each.job != nullptr;
  };
  return seen.dispatcher == Dispatcher::BestFit && !stored.status.admission &&
         stored.status.dispatch.phase == DispatchPhase::None && !stored.is_elastic() &&
         !seen.first_group && !seen.move && std::ranges::none_of(seen.workers, has_copy);
}

}  // namespace

EarlyOffers::EarlyOffers(kube::Cluster& hub, core::Controllers& core) : hub_(hub), core_(core) {
  core.workloads().on_change([this](const kube::Cache<Workload>::Change& change) {
    if (auto over = offers_.extract(change.key())) end(over.mapped());
  });
}

const Workload* EarlyOffers::find(const Key& key) const {
  const auto offer = offers_.find(key);
  return offer != offers_.end() && offer->second.assumed ? offer->second.assumed.get()
                                                         : core_.workloads().find(key);
}

bool EarlyOffers::may_yet_be_chosen(const Workload& copy) const {
  const Workload* stored = core_.workloads().find(copy.meta.key);
  return stored != nullptr && !offers_.contains(copy.meta.key) &&
         hub_.now().wall < term_began_ + 2 * kube::Client::kCallDeadline &&
         copy.meta.annotation(annotation::kEarlyOffer)
             .starts_with(fmt::format("{}/", stored->meta.version));
}

void EarlyOffers::end(Offer& offer) const {
  if (const auto assumed = std::exchange(offer.assumed, nullptr)) on_change(*assumed, true);
}

void EarlyOffers::resume(workload::Draft& draft) {
  const auto found = offers_.find(draft.seen.meta.key);
  if (found == offers_.end() || !found->second.assumed) return;
  const WorkloadStatus& offered = found->second.assumed->status;
  if (draft.status.reserved() && draft.status.admission == offered.admission) {
    draft.status.nominated_clusters = offered.nominated_clusters;
  } else {
    end(found->second);
  }
}

Duration EarlyOffers::update(workload::Draft& draft, const dispatch::Observation* seen) {
  const Workload& stored = draft.seen;
  DispatchState& state = draft.status.dispatch;
  const SteadyTime now = hub_.now().steady;
  const dispatch::Worker* awaited = seen != nullptr ? awaited_in(draft, *seen) : nullptr;
  const auto found = offers_.find(stored.meta.key);
  if (found == offers_.end()) {
    if (awaited == nullptr || !awaited->has_room || !may_be_early(stored, *seen)) return {};
    state.early_offer =
        fmt::format("{}/{}", stored.meta.version, term_began_.time_since_epoch().count());
    auto assumed = std::make_shared<Workload>(stored);
    assumed->status = draft.status;
    offers_[stored.meta.key] = {assumed, now};
    on_change(*assumed, false);
    return kPatience;
  }
  Offer& offer = found->second;
  // The pass has stopped short of the offer, and only an attempt may have nominees.
  if (offer.assumed && state.attempt == 0) draft.status.nominated_clusters.clear();
  if (state.attempt == 0 ||
      (state.phase != DispatchPhase::Offered && state.phase != DispatchPhase::Placed))
    end(offer);
  if (!offer.assumed) return {};
  if (state.phase == DispatchPhase::Offered)
    state.early_offer = offer.assumed->status.dispatch.early_offer;
  const bool goes_on = awaited != nullptr && !offer.is_being_stored &&
                       draft.status.nominated_clusters == offer.assumed->status.nominated_clusters;
  const SteadyTime until =
      goes_on ? std::min(std::max(offer.made_at + kPatience, awaited->answered_at + 4 * kPatience),
                         offer.made_at + kLongest)
              : now;
  offer.is_being_stored = until <= now;
  return std::max(until - now, Duration{});
}

}  // namespace kferry::manager
