// Changes each job that a command names or selects, and goes on past those that it cannot.
#pragma once

#include "manager/kubectl/cli/session.h"
#include "manager/report/job_view.h"

namespace kferry::kubectl {

// A job, or one Pod of a group.
struct JobObject {
  const Kind* kind = nullptr;
  Meta meta;
};

// Says what it has done, such as "stopped".
using JobChange =
    std::function<Result<std::string>(Session&, const Workload&, const std::vector<JobObject>&)>;

Result<std::string> change_one(Session& session, const Workload& workload, const JobChange& change);

// `jobs` are the arguments that name them.
Result<void> change_each(Session& session, std::span<const std::string> jobs,
                         const JobChange& change);

// `map` is "labels" or "annotations". A null value removes the entry.
Result<void> set_metadata(Session& session, const JobObject& job, std::string_view map,
                          std::string_view key, Json value);

}  // namespace kferry::kubectl
