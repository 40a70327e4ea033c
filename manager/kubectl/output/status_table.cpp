// The tables of `kubectl kferry status`.
#include "manager/kubectl/output/render.h"

#include <algorithm>
#include <span>
#include "manager/report/job_view.h"

namespace kferry::kubectl {
namespace {

// People write cpu as 1.5 sooner than as 1500m.
std::string amount(Quantity quantity, const std::string& resource) {
  return resource == "cpu" ? fmt::format("{}", quantity.approximate()) : quantity.format(resource);
}

// One for each resource that is shown, the fullest first.
std::vector<Cell> bars_of(const QuotaUse& quota, const Style& style, QuotaDetail detail) {
  std::vector<std::pair<double, std::string>> by_fullness;
  for (const auto& [name, nominal] : quota.nominal) {
    const Quantity reserved = amount_of(quota.reserved, name);
    by_fullness.emplace_back(
        nominal.positive() ? -reserved.over(nominal) : (reserved.positive() ? -1 : 0), name);
  }
  std::ranges::sort(by_fullness);
  std::vector<Cell> cells;
  for (const auto& [negated, name] : by_fullness) {
    cells.emplace_back(fmt::format("{} {}/{} {}", bar(-negated, style),
                                   amount(amount_of(quota.reserved, name), name),
                                   amount(amount_of(quota.nominal, name), name), name),
                       -negated >= 1 ? Tone::Warning : Tone::Plain);
    if (detail == QuotaDetail::FullestResource) break;
  }
  if (cells.empty()) cells.push_back(or_dash(""));
  return cells;
}

// Both tables have their bars in the fourth column.
void add_with_bars(std::vector<Row>& rows, Row row, const std::vector<Cell>& bars) {
  constexpr ptrdiff_t kColumn = 3;
  row.insert(row.begin() + kColumn, bars.front());
  rows.push_back(std::move(row));
  for (const Cell& more : std::span(bars).subspan(1)) rows.push_back({"", "", "", more});
}

Cell state_cell(const report::WorkerStatus& worker) {
  const Tone connected = worker.service.empty() ? Tone::Good : Tone::Warning;
  return {worker.connection + (worker.service.empty() ? "" : "," + worker.service),
          worker.connection == report::kConnected ? connected : Tone::Bad};
}

std::vector<Row> notes_of(const report::StatusReport& report, WallTime now) {
  std::vector<Row> notes;
  for (const report::WorkerStatus& worker : report.workers) {
    std::string lead;
    if (worker.since && worker.connection != report::kConnected)
      lead = "Disconnected for " + age(now - *worker.since) + ": ";
    for (const std::string& problem : worker.problems)
      notes.push_back({{worker.name + ":", Tone::Bad}, std::exchange(lead, {}) + problem});
  }
  for (const auto& [name, jobs] : report.lost_workers) {
    notes.push_back({{name + ":", Tone::Bad},
                     fmt::format("{} {} on this lost worker. If it is dead, run:",
                                 count_of(jobs, "job"), jobs == 1 ? "waits" : "wait")});
    notes.push_back({"", command_cell(report::abandon_command(name))});
  }
  for (const auto& [job, hold] : report.holds)
    notes.push_back({{job + ":", Tone::Warning}, "holds " + report::sentence_for(hold, now)});
  for (const report::QueueStatus& queue : report.queues) {
    if (!queue.problem.empty()) notes.push_back({{queue.name + ":", Tone::Bad}, queue.problem});
  }
  if (report.without_queue > 0) {
    notes.push_back({{"no queue:", Tone::Bad},
                     count_of(report.without_queue, "job") +
                         " whose queue does not exist; see `kubectl kferry get" +
                         (report.ns.empty() ? " -A`" : "`")});
  }
  return notes;
}

Cell state_cell(const report::QueueStatus& queue) {
  const Tone inactive = queue.state == "Stopped" ? Tone::Warning : Tone::Bad;
  return {queue.state, queue.state == "Active" ? Tone::Good : inactive};
}

std::string render_namespace(const report::StatusReport& report, const Style& style, WallTime now) {
  std::vector<Row> rows{{"LOCALQUEUE", "STATE", "RUNNING", "OFFERED", "PENDING", "OLDEST"}};
  for (const report::QueueStatus& each : report.queues) {
    rows.push_back({each.name, state_cell(each), std::to_string(each.running),
                    std::to_string(each.offered), std::to_string(each.pending),
                    or_dash(each.oldest ? age(now - *each.oldest) : "")});
  }
  const std::string table = report.queues.empty()
                                ? "No LocalQueues.\n"
                                : Table({.colour = style.colour}).render(std::move(rows));
  return fmt::format("Only namespace {}, since you may not list the workers.\n\n{}", report.ns,
                     table);
}

std::string render_hub(const report::StatusReport& report, const Style& style, QuotaDetail detail,
                       WallTime now) {
  std::vector<Row> rows{{"WORKER", "STATE", "VERSION", "QUOTA IN USE", "RUNNING", "WAITING"}};
  if (report.workers.empty()) rows.clear();
  for (const report::WorkerStatus& each : report.workers) {
    add_with_bars(rows,
                  {each.name, state_cell(each), or_dash(each.summary.version),
                   std::to_string(each.running), std::to_string(each.waiting)},
                  bars_of(each.summary.quota, style, detail));
  }
  rows.emplace_back();
  if (!report.queues.empty())
    rows.push_back(
        {"QUEUE", "STATE", "RUNS ON", "QUOTA IN USE", "RUNNING", "OFFERED", "PENDING", "OLDEST"});
  for (const report::QueueStatus& each : report.queues) {
    add_with_bars(
        rows,
        {each.name, state_cell(each), each.federated ? "workers" : "hub",
         std::to_string(each.running), or_dash(each.federated ? std::to_string(each.offered) : ""),
         std::to_string(each.pending), or_dash(each.oldest ? age(now - *each.oldest) : "")},
        bars_of(each.quota, style, detail));
  }
  std::string text = report.workers.empty() ? "No workers. `kubectl kferry join` adds one.\n" : "";
  text += Table({.colour = style.colour}).render(std::move(rows));
  if (report.queues.empty()) text += "No ClusterQueues.\n";
  return text;
}

}  // namespace

std::string render(const report::StatusReport& report, const Style& style, QuotaDetail detail,
                   WallTime now) {
  const std::string text = report.ns.empty() ? render_hub(report, style, detail, now)
                                             : render_namespace(report, style, now);
  std::vector<Row> notes = notes_of(report, now);
  return notes.empty() ? text : text + "\n" + Table(style).render(std::move(notes));
}

}  // namespace kferry::kubectl
