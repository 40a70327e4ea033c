#include "e2e/bench/traffic.h"

#include <algorithm>

#include "e2e/bench/manifests.h"

namespace kferry::bench {
namespace {

constexpr std::string_view kJobPrefix = "run-";

std::string job_name(size_t index) { return fmt::format("{}{:06}", kJobPrefix, index); }

}  // namespace

Traffic::Seen Traffic::Seen::decode(const Json& object) {
  return {
      .meta = {key_of(object), object.at("metadata.uid").str(), version_of(object)},
      .suspended = object.at("spec.suspend").flag(),
      .complete = condition_is_true(object.at("status.conditions"), "Complete"),
  };
}

Traffic::Traffic(Sandbox& sandbox) : sandbox_(sandbox) {
  for (Sandbox::Site& site : sandbox.sites) {
    follow(site, kinds::kJob);
    if (&site != &sandbox.hub()) follow(site, kinds::kWorkload);
  }
  sandbox.wait_until("the watches", [&] {
    return std::ranges::all_of(sandbox.sites, &kube::Cluster::live, &Sandbox::Site::cluster);
  });
}

void Traffic::follow(Sandbox::Site& site, const Kind& kind) {
  caches_.emplace_back(site.cluster, kube::Scope{.kind = &kind, .ns = kName})
      .on_change([this, &site, &kind](const Change& change) { notice(site, kind, change); });
}

void Traffic::submit(int64_t jobs) {
  own_writes_["hub jobs POST 201"] += static_cast<double>(jobs);
  for (; jobs > 0; --jobs) {
    lives_.push_back({.submitted = instant()});
    sandbox_.hub().send(submit_job(job_name(lives_.size() - 1)));
  }
}

void Traffic::finish(int64_t jobs) {
  to_finish_ += jobs;
  finish_running();
}

void Traffic::run(int64_t jobs) {
  finish(jobs);
  submit(jobs);
  await_finished();
}

void Traffic::await_finished() {
  sandbox_.wait_until("Jobs to be cleaned up",
                      [this] { return cleaned_ >= to_finish_ && sandbox_.hub().is_idle(); });
}

void Traffic::finish_running() {
  if (has_job_controllers_) return;
  for (; !running_.empty() && finished_ < to_finish_; running_.pop_front(), ++finished_) {
    const auto [site, index] = running_.front();
    lives_[index].finished = instant();
    ++own_writes_[site->cluster.name() + " jobs/status PATCH 200"];
    site->send(complete_job({kName, job_name(index)}, sandbox_.loop.now().wall));
  }
}

// A Workload has its Job's name in the middle of its own.
std::optional<size_t> Traffic::index_of(std::string_view object) const {
  const size_t prefix = object.find(kJobPrefix);
  if (prefix == std::string_view::npos) return {};
  object.remove_prefix(prefix + kJobPrefix.size());
  const int64_t index = parse_integer(object.substr(0, object.find('-'))).value_or(-1);
  if (index < 0 || index >= submitted()) return {};
  return static_cast<size_t>(index);
}

void Traffic::notice(Sandbox::Site& site, const Kind& kind, const Change& change) {
  const Instant now = instant();
  const std::optional<size_t> index = index_of(change.key().name);
  if (!index) return;
  Life& life = lives_[*index];
  if (&site == &sandbox_.hub()) {
    if (change.either().complete && !life.complete) life.complete = now;
  } else {
    life.copies += (change.after ? 1 : 0) - (change.before ? 1 : 0);
    if (&kind == &kinds::kJob && change.after && !change.after->suspended && !life.started) {
      life.started = now;
      ++started_;
      sandbox_.note_progress();
      running_.emplace_back(&site, *index);
      finish_running();
    }
  }
  if (!life.complete || life.copies > 0 || life.cleaned) return;
  life.cleaned = now;
  ++cleaned_;
  sandbox_.note_progress();
  if (on_cleaned) on_cleaned(job_name(*index));
}

}  // namespace kferry::bench
