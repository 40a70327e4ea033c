// Holds and expected starts, for people.
#pragma once

#include "common/api/hold.h"
#include "manager/fleet/forecast.h"

namespace kferry::report {

// One word for a table, such as 10m-2h, >10m or unknown.
std::string brief(const fleet::ExpectedStart& start, WallTime now);
// Such as "in 10m to 2h, going by declared time limits".
std::string sentence_for(const fleet::ExpectedStart& start, WallTime now);
// Such as "worker-1, for 5m so far; by declared time limits it has room in 2h at the latest".
std::string sentence_for(const Hold& hold, WallTime now);

}  // namespace kferry::report
