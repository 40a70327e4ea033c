// `kubectl kferry get`: the jobs, with their phase and cluster.
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/expected_starts.h"
#include "manager/kubectl/jobs/job_list.h"
#include "manager/kubectl/output/render.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {
namespace {

class Printer {
 public:
  explicit Printer(const Session& session) : session_(session) {}

  void print_all(const std::vector<report::JobView>& jobs) {
    const Options& options = session_.options;
    if (options.wants_document() && !options.watch) {
      Json::Array items;
      for (const report::JobView& job : jobs) items.push_back(job.encode(session_.now()));
      print_document(list_of(std::move(items)), options.output);
    } else if (options.wants_document() || options.output == "name") {
      for (const report::JobView& job : jobs) print_alone(job);
    } else if (!jobs.empty()) {
      std::vector<Row> rows;
      if (std::exchange(needs_header_, false)) rows.push_back(columns_.header());
      for (const report::JobView& job : jobs) rows.push_back(columns_.row(job, session_.now()));
      print(table_.render(std::move(rows)));
    } else if (!options.watch) {
      print_stderr(options.all_namespaces ? "No jobs found."
                                          : "No jobs found in namespace " + session_.ns + ".");
    }
  }

 private:
  void print_alone(const report::JobView& job) const {
    const std::string& format = session_.options.output;
    if (format == "name") return print(Table({}).render({{job.job}}));
    if (format == "yaml") print("---\n");
    print_document(job.encode(session_.now()), format);
  }

  const Session& session_;
  JobColumns columns_{session_.options.all_namespaces, session_.options.output == "wide"};
  Table table_{Style{.colour = session_.style.colour}};
  bool needs_header_ = !session_.options.no_headers;
};

// Those that differ from `shown`, which is brought up to date.
std::vector<report::JobView> take_changes(const std::vector<report::JobView>& jobs,
                                          std::map<Key, report::JobView>& shown) {
  std::vector<report::JobView> changed;
  std::map<Key, report::JobView> gone = std::exchange(shown, {});
  for (const report::JobView& job : jobs) {
    const auto before = gone.extract(job.workload);
    if (!before || before.mapped() != job) changed.push_back(job);
    shown.emplace(job.workload, job);
  }
  for (auto& [key, job] : gone) {
    job.phase = "Gone";
    job.message = job.cause = job.command = "";
    job.verdicts.clear();
    changed.push_back(std::move(job));
  }
  return changed;
}

}  // namespace

Result<void> run_get(Session& session) {
  JobList list(session, session.options.watch ? Watch::Yes : Watch::No);
  TRY(list.load());
  const std::string me = session.options.mine ? TRY(own_name(session.hub)) : "";
  Printer printer(session);
  for (std::map<Key, report::JobView> shown;;) {
    std::vector<report::JobView> jobs = TRY(list.views());
    if (session.options.mine)
      std::erase_if(jobs, [&](const report::JobView& job) { return job.submitter != me; });
    std::vector<report::JobView> changed = take_changes(jobs, shown);
    if (session.options.output != "name") add_expected_starts(session.hub, changed);
    printer.print_all(changed);
    if (!session.options.watch) return {};
    TRY(session.hub.await_change(1h));
  }
}

}  // namespace kferry::kubectl
