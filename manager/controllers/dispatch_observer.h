// Reads from the caches what the state machine of dispatch decides on.
#pragma once

#include "manager/controllers/shortlist.h"
#include "manager/dispatch/reconcile.h"

namespace kferry::manager {

// Nothing for a Workload that has nothing to do with workers. The job may be null.
std::optional<dispatch::Observation> observe_dispatch(const Hub& hub, const Workers& workers,
                                                      const Shortlist& shortlist,
                                                      const workload::Draft& draft,
                                                      const jobs::Job* job);
// Nothing if some worker, were it idle, could run the Workload like this. It may begin dry runs.
std::optional<scheduler::NoWorker> why_no_worker(const Hub& hub, const Workers& workers,
                                                 const Workload& workload,
                                                 const Admission& admission);

// Whether the worker would take its copy. The scheduler is told when an answer comes.
Verdict dry_run_on(const Hub& hub, RemoteReconciler& worker, const EffectivePolicy& policy,
                   const Workload& workload, const Admission& admission);

}  // namespace kferry::manager
