// What the page asks about jobs, and does to them. Each call's input is its query or its body, and
// names a job by `namespace` and `workload`.
#pragma once

#include "manager/kubectl/console/hub_watcher.h"

namespace kferry::kubectl::console {

// Reads the Workload, and gives the session its namespace.
Result<Workload> enter_job(Session& session, const Json& input);

// As `explain -o json`, with its sentences about the expected start and the hold.
Result<Json> explain_job(Session& session, HubWatcher& watcher, const Json& input);
Result<Json> list_pods(Session& session, HubWatcher& watcher, const Json& input);
// The YAML of the job and of its Workload.
Result<Json> read_manifests(Session& session, HubWatcher& watcher, const Json& input);
// The head of the line of ClusterQueue `queue`, or with a `namespace` of that LocalQueue.
Result<Json> read_line(Session& session, HubWatcher& watcher, const Json& input);
Result<Json> list_priority_classes(Session& session, HubWatcher& watcher, const Json& input);
// `action` is stop, resume, cancel, or priority with a `priorityClass`.
Result<Json> change_job(Session& session, HubWatcher& watcher, const Json& input);

}  // namespace kferry::kubectl::console
