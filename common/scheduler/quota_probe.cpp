#include "common/scheduler/quota_probe.h"

#include <optional>
#include <utility>

#include "common/scheduler/sure_reclaim.h"

namespace kferry::scheduler {
namespace {

int borrow_height_of(const QuotaNode& queue, const FlavorResource& key, Quantity amount) {
  const QuotaNode* lender = queue.lender(key, amount);
  return (lender != nullptr ? *lender : queue.root()).height;
}

bool may_try_preemption(const Preemptor& preemptor, const FlavorResource& key, Quantity amount) {
  const PreemptionRules& rules = preemptor.spec.preemption;
  const QuotaNode* lender = preemptor.queue.lender(key, amount);
  const bool shares_fairly = !preemptor.config.fair_sharing.empty();
  return amount <= preemptor.queue.quota(key) || (lender != nullptr && lender->parent != nullptr) ||
         rules.while_borrowing || (shares_fairly && rules.reclaim != PreemptionPolicy::Never) ||
         preemptor.has_claim;
}

FlavorFit fit_by_preemption(const Preemptor& preemptor, const FlavorResource& key,
                            Quantity amount) {
  QuotaNode& queue = preemptor.queue;
  if (!may_try_preemption(preemptor, key, amount)) return {FitMode::MustBorrow};
  const Usage need{{key, amount}};
  if (is_sure_to_reclaim(preemptor, need, need))
    return {queue.lender(key, amount) == &queue ? FitMode::Reclaim : FitMode::Preempt};
  const std::optional<Preemption> preemption = find_victims(preemptor, need, need);
  if (!preemption) return {FitMode::NoCandidates, borrow_height_of(queue, key, amount)};
  FlavorFit flavor_fit{FitMode::Reclaim};
  for (const Victim& victim : preemption->victims) {
    victim.queue->remove_usage(UsageView::Projected, victim.reservation->usage);
    if (victim.queue == &queue) flavor_fit.mode = FitMode::Preempt;
  }
  flavor_fit.borrow_height = borrow_height_of(queue, key, amount);
  for (const Victim& victim : preemption->victims) {
    victim.queue->add_usage(UsageView::Projected, victim.reservation->usage);
  }
  return flavor_fit;
}

QuotaAnswer fit_of(const Preemptor& preemptor, const FlavorResource& key, Quantity amount,
                   QuotaProbe::Kind kind) {
  const QuotaNode& queue = preemptor.queue;
  const Quantity unused = queue.free(key);
  if (amount <= unused) return {{FitMode::Fit, borrow_height_of(queue, key, amount)}};
  if (const Quantity capacity = queue.capacity(key); amount > capacity)
    return {{FitMode::ExceedsMaxQuota}, capacity};
  if (kind == QuotaProbe::Kind::FitWithoutVictims) return {{FitMode::MustBorrow}, unused};
  return {fit_by_preemption(preemptor, key, amount), unused};
}

QuotaAnswer ask_and_record(const Preemptor& preemptor, QuotaProbe probe) {
  const QuotaAnswer answer = probe.answer = probe.ask(preemptor);
  if (preemptor.probes != nullptr) preemptor.probes->push_back(std::move(probe));
  return answer;
}

}  // namespace

QuotaAnswer QuotaProbe::ask(const Preemptor& preemptor) const {
  if (kind == Kind::HasRoom)
    return {{preemptor.queue.has_room_for(need) ? FitMode::Fit : FitMode::NoCandidates}};
  if (kind != Kind::HasVictims)
    return fit_of(preemptor, need.begin()->first, need.begin()->second, kind);
  const bool has_victims =
      is_sure_to_reclaim(preemptor, need, lacking) || find_victims(preemptor, need, lacking);
  return {{has_victims ? FitMode::Preempt : FitMode::NoCandidates}};
}

QuotaAnswer probe_fit(const Preemptor& preemptor, const FlavorResource& key, Quantity amount,
                      const FlavorFit& so_far) {
  using enum QuotaProbe::Kind;
  return ask_and_record(preemptor, {so_far.is_no_fit() ? FitWithoutVictims : Fit, {{key, amount}}});
}

bool probe_room(const Preemptor& preemptor, const Usage& need) {
  return ask_and_record(preemptor, {QuotaProbe::Kind::HasRoom, need}).flavor_fit.mode ==
         FitMode::Fit;
}

bool probe_victims(const Preemptor& preemptor, const Usage& need, const Usage& lacking) {
  const QuotaAnswer answer =
      ask_and_record(preemptor, {QuotaProbe::Kind::HasVictims, need, lacking});
  return answer.flavor_fit.mode == FitMode::Preempt;
}

}  // namespace kferry::scheduler
