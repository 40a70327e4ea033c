// The shell around common/webhook: looks up what a review depends on, and asks the right rule.
#pragma once

#include "common/core/caches.h"
#include "common/scheduler/scheduler.h"
#include "common/webhook/webhook.h"

namespace kferry::core {

class WebhookHandler {
 public:
  WebhookHandler(Caches& caches, scheduler::Scheduler& scheduler)
      : caches_(caches), scheduler_(scheduler) {}

  // Nothing means: ask again shortly. It may have begun a read from the server.
  std::optional<Result<Json>> mutate(const webhook::Review& review);

 private:
  static constexpr int kMaxOwnerDepth = 8;
  static constexpr Duration kLookupTtl = 10s;

  // The read of an owner that the caches do not show.
  struct Lookup {
    SteadyTime asked;
    kube::Handle call;
    // Without a UID, the owner does not exist.
    std::optional<Result<Meta>> answer;
    // It has nothing to queue, so its children are jobs of their own.
    bool ignored = false;
  };

  const Lookup& look_up(const Kind& kind, const std::string& ns, const Owner& owner);
  bool runs_on_its_workload(const Meta& pod, const std::string& ns) const;
  std::optional<Result<webhook::Lineage>> lineage_of(const Meta& object, const std::string& ns);
  std::optional<Result<bool>> is_of_copy(const webhook::Review& review);
  std::optional<Result<Json>> review_object(const webhook::Review& review);
  std::optional<Result<void>> guard_quota(const webhook::Review& review) const;
  const Workload* workload_of_set(const webhook::Review& review) const;
  const jobs::Job* stored_job(const webhook::Review& review) const;
  const Workload* workload_of(const jobs::Job& job) const;
  const jobs::Job* original_of(const webhook::Review& review) const;

  Caches& caches_;
  scheduler::Scheduler& scheduler_;
  std::map<std::string, Lookup> lookups_;  // By the owner's UID.
};

}  // namespace kferry::core
