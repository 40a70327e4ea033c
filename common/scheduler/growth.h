// A Workload that replaces another needs only the difference, in the flavors that the other has.
//
// A hub that runs Kueue sends such a Workload when an elastic job grows. Our own elastic jobs keep
// their Workload, and the scheduler queues its growth as a replacement that is stored nowhere.
#pragma once

#include "common/scheduler/demand.h"

namespace kferry::scheduler {

// No object can have such a name.
Key growth_key_of(const Key& workload);
// The reverse, for such a key. Any other stays as it is.
Key without_growth(Key key);
// Null unless it waits for more quota than it has. The result replaces the Workload itself.
std::shared_ptr<const Workload> growth_of(const Workload& workload);

// Leaves of the demand what the admission does not cover.
void subtract(Demand& demand, const Admission& held);
Admission combined(Admission held, const Admission& more);

}  // namespace kferry::scheduler
