// Watches the hub on a thread of its own, so that the page's lists are answered from memory. It
// connects again whenever the hub is lost.
#pragma once

#include <future>

#include "manager/kubectl/console/job_feed.h"
#include "manager/kubectl/jobs/explainer.h"
#include "manager/kubectl/jobs/hub_listings.h"

namespace kferry::kubectl::console {

class HubWatcher {
 public:
  using Reader = std::function<void(const Workloads&, const Owners&)>;

  explicit HubWatcher(Options options) : options_(std::move(options)) {}

  [[noreturn]] void run();

  // JSON with `viewer` and `fleet` as they were last seen, and `problem` while they may be stale.
  std::string overview() const;
  const JobFeed& jobs() const { return jobs_; }
  DaemonState manager() const;
  // Has the watcher's thread call `reader`, and waits for that. Fails while the hub is lost.
  Result<void> read(Reader reader);

 private:
  struct Reading {
    Reader reader;
    std::promise<Result<void>> done;
  };

  Result<void> watch();
  Result<void> follow(Session& session, const HubListings& listings);
  void check_manager(Session& session);
  void serve_readings(const Workloads& workloads, const Owners& owners);

  const Options options_;
  JobFeed jobs_;

  mutable std::mutex mutex_;
  Json viewer_;
  std::string fleet_ = "null";
  DaemonState manager_;
  std::string manager_absence_;
  std::optional<Error> problem_;
  std::vector<Reading> readings_;
};

}  // namespace kferry::kubectl::console
