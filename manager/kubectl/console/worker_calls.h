// What the page does to a `worker`. A drain's `mode` is move, wait or force.
#pragma once

#include "manager/kubectl/console/hub_watcher.h"

namespace kferry::kubectl::console {

// The jobs that a drain would touch.
Result<Json> plan_drain(Session& session, HubWatcher& watcher, const Json& input);
// `action` is cordon, uncordon or drain.
Result<Json> change_worker(Session& session, HubWatcher& watcher, const Json& input);

}  // namespace kferry::kubectl::console
