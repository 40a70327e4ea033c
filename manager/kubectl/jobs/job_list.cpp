#include "manager/kubectl/jobs/job_list.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {

Result<void> JobList::list() {
  targets_ = TRY(Target::parse_all(names_));
  if (!targets_.empty() && options_.all_namespaces)
    return invalid("a job cannot be named across all namespaces; use -n");
  kube::Scope scope{&kinds::kWorkload, session_.scope()};
  TRY(session_.hub.load<Workload>(scope, workloads_, watch_, [this](const Json& object) {
    Workload workload = Workload::decode(object);
    const auto chosen = finished_.find(workload.meta.key);
    if (chosen != finished_.end() && workload.status.finished()) chosen->second = workload;
    return workload;
  }));
  scope.label = options_.selector;
  if (!scope.label.empty()) TRY(session_.hub.load(scope, selected_, watch_));
  return {};
}

Result<void> JobList::find_targets() {
  for (const Target& target : targets_) {
    const auto found = TRY(find_workloads(session_.hub, session_.ns, target, workloads_.items));
    for (const Workload& each : found) named_.insert(each.meta.key);
  }
  // A job that is new may have got its Workload since the list.
  const auto is_listed = [this](const Key& key) { return workloads_.items.contains(key); };
  const auto has_all = [&] { return std::ranges::all_of(named_, is_listed); };
  if (watch_ == Watch::No) return has_all() ? Result<void>() : list();
  run_until(session_.loop, has_all, kTimeToGetWorkload);
  return {};
}

Result<void> JobList::load() {
  TRY(list());
  return find_targets();
}

StringMap JobList::list_selected_jobs() {
  StringMap names;
  if (!targets_.empty()) return names;
  const std::string queued = fmt::format("{},{}", options_.selector, label::kQueueName);
  for (const Kind& kind : well_known_kinds()) {
    // Its Pods have the Workloads.
    if (kind.name == kinds::kDeployment.name) continue;
    for (const Named& each :
         session_.hub.list_or_none<Named>({.kind = &kind, .ns = session_.ns, .label = queued})) {
      const Meta& job = each.meta;
      if (!job.deleting && (!job.controller || job.controller->kind == "CronJob"))
        names[job.uid] = fmt::format("{}/{}", lowercase(kind.name), job.key.name);
    }
  }
  return names;
}

Result<ChosenJobs> JobList::choose(StringMap expected) {
  TRY(find_targets());
  const std::vector<const Workload*> all = TRY(workloads());
  ChosenJobs chosen;
  for (const Workload* each : all) {
    // It outlasts its job, which may have been made again meanwhile.
    if (each->meta.controller && owners_.job_of(*each) == nullptr) continue;
    chosen.workloads.push_back(*each);
    for (const Owner* owner : report::owners_of(*each)) expected.erase(owner->uid);
  }
  for (const Target& target : targets_) {
    const auto names_it = [&](const Workload* each) { return target.names(*each); };
    const auto is_chosen = [&](const Workload& each) { return target.names(each); };
    if (std::ranges::any_of(all, names_it) && std::ranges::none_of(chosen.workloads, is_chosen))
      return invalid("{} has only an earlier job's Workload, or you may not list its kind",
                     target.text());
  }
  if (chosen.workloads.empty() && expected.empty())
    return invalid("no job in namespace {} matches", session_.ns);
  for (const auto& [uid, name] : expected) chosen.without_workload.push_back(name);
  std::ranges::sort(chosen.without_workload);
  return chosen;
}

Result<ChosenJobs> JobList::load_chosen() {
  if (options_.all_namespaces) return invalid("this works in one namespace; use -n in place of -A");
  TRY(list());
  if (targets_.empty() && (options_.selector.empty() || !names_.empty()))
    return invalid("name a job, such as job/train, or select some with -l alone");
  const StringMap expected = list_selected_jobs();
  SteadyTime deadline = session_.loop.now().steady + kTimeToGetWorkload;
  for (size_t fewest = expected.size();;) {
    Result<ChosenJobs> chosen = choose(expected);
    const SteadyTime now = session_.loop.now().steady;
    // The manager is working through many new jobs.
    if (chosen && chosen->without_workload.size() < fewest) {
      fewest = chosen->without_workload.size();
      deadline = now + kTimeToGetWorkload;
    }
    if (now < deadline && !(chosen && chosen->without_workload.empty())) {
      TRY(session_.hub.await_change(deadline - now));
      continue;
    }
    if (!chosen) return chosen;
    for (const Workload& each : chosen->workloads)
      finished_[each.meta.key] = each.status.finished() ? std::optional(each) : std::nullopt;
    return chosen;
  }
}

Result<std::vector<const Workload*>> JobList::workloads() {
  TRY(owners_.load_for_all(workloads_.items, [this](const Error& error) -> Result<void> {
    // Whoever may not list the jobs themselves still gets what their Workloads say.
    if (options_.selector.empty()) return {};
    if (error.kind != Failure::Rejected) return std::unexpected(error);
    print_stderr("Warning: -l leaves a kind out: " + error.message);
    return {};
  }));
  std::vector<const Workload*> found;
  for (const auto& [key, workload] : workloads_.items) {
    if (is_named(workload) && is_selected(workload)) found.push_back(&workload);
  }
  return found;
}

Result<std::vector<report::JobView>> JobList::views() {
  const std::vector<const Workload*> all = TRY(workloads());
  std::vector<report::JobView> views;
  views.reserve(all.size());
  for (const Workload* each : all) views.push_back(view_of(*each));
  std::ranges::sort(views, {}, [](const report::JobView& each) {
    return std::tie(each.workload.ns, each.job, each.workload.name);
  });
  return views;
}

const Workload* JobList::find(const Key& key) const {
  if (const auto stored = workloads_.items.find(key); stored != workloads_.items.end())
    return &stored->second;
  const auto seen = finished_.find(key);
  return seen != finished_.end() && seen->second ? &*seen->second : nullptr;
}

bool JobList::is_named(const Workload& workload) const {
  return targets_.empty() || named_.contains(workload.meta.key) ||
         std::ranges::any_of(targets_, [&](const Target& each) { return each.names(workload); });
}

// A selector is about the job's labels, which its Workload does not have.
bool JobList::is_selected(const Workload& workload) const {
  if (options_.selector.empty()) return true;
  if (workload.owner() == nullptr) return selected_.items.contains(workload.meta.key);
  return std::ranges::any_of(report::owners_of(workload), [&](const Owner* owner) {
    return owners_.find(workload.meta.key.ns, *owner) != nullptr;
  });
}

}  // namespace kferry::kubectl
