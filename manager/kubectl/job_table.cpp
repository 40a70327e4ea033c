#include "manager/kubectl/job_table.h"

#include "common/api/names.h"
#include "common/api/text.h"
#include "manager/dispatch/record.h"

namespace kferry::kubectl {
namespace {

using dispatch::Record;
using Row = std::vector<std::string>;

std::string message_of(const WorkloadStatus& status, std::string_view type) {
  const Condition* found = status.conditions.find(type);
  return found != nullptr ? found->message : "";
}

// Its state in a word, and the reason for it.
std::pair<std::string, std::string> state_of(const Workload& workload, const Record& record) {
  const WorkloadStatus& status = workload.status;
  if (status.finished()) return {std::string(status.conditions.reason(condition::kFinished)), ""};
  if (status.reserved() && status.evicted()) {
    return {"Stopping", message_of(status, condition::kEvicted)};
  }
  if (!workload.spec.active) return {"Inactive", message_of(status, condition::kEvicted)};
  if (status.admitted() && record.state != Record::State::WorkerLost) return {"Admitted", ""};
  if (record.state == Record::State::Rejected || (status.reserved() && !record.detail.empty())) {
    return {std::string(name_of(record.state)), record.detail};
  }
  return {"Pending",
          message_of(status, status.reserved() ? condition::kAdmitted : condition::kQuotaReserved)};
}

Row row_of(const Workload& workload) {
  const Record record = Record::of(workload.status);
  const std::optional<Owner>& owner = workload.meta.controller;
  const auto [state, why] = state_of(workload, record);
  const bool ran_here = workload.status.admitted() && record.cluster.empty();
  return {workload.meta.key.ns,
          owner ? lowercase(owner->kind) + "/" + owner->name : "workload/" + workload.meta.key.name,
          workload.spec.queue_name,
          state,
          ran_here ? "(this)" : record.cluster,
          std::to_string(record.attempt),
          why};
}

}  // namespace

std::string job_table(std::span<const Workload> workloads, Namespaces namespaces) {
  std::vector<Row> rows{{"NAMESPACE", "JOB", "QUEUE", "STATE", "CLUSTER", "ATTEMPTS", "WHY"}};
  for (const Workload& workload : workloads) rows.push_back(row_of(workload));
  std::vector<size_t> widths(rows.front().size());
  for (Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = row[i].empty() ? "-" : printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = namespaces == Namespaces::All ? 0 : 1; i + 1 < row.size(); ++i) {
      text += fmt::format("{:{}}   ", row[i], widths[i]);
    }
    text += row.back() + "\n";
  }
  return text;
}

}  // namespace kferry::kubectl
