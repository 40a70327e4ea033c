// What the page asks about usage, with the `since` and `by` of `kubectl kferry usage`.
#pragma once

#include "manager/kubectl/console/hub_watcher.h"

namespace kferry::kubectl::console {

Result<Json> read_usage(Session& session, HubWatcher& watcher, const Json& input);
// Gives `csv`, and a `name` for its file.
Result<Json> read_usage_csv(Session& session, HubWatcher& watcher, const Json& input);

}  // namespace kferry::kubectl::console
