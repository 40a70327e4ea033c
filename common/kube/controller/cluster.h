// A cluster as controllers see it: caches to read, and actions whose answers go into the caches.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "common/kube/client/client.h"
#include "common/kube/controller/reflector.h"

namespace kferry::kube {

class Cluster {
 public:
  // Events are best effort: past this backlog the oldest are dropped.
  static constexpr size_t kMaxQueuedEvents = 1000;

  // `name` is for the log, and `component` is the source of Events.
  Cluster(Loop& loop, Credentials credentials, std::string name, std::string component);

  [[nodiscard]] Handle apply(const Action& action, Client::Done done);
  void emit(const Event& event);
  // For what is no object, such as /version.
  [[nodiscard]] Handle get(std::string path, Client::Done done) {
    return client_.call({.path = std::move(path)}, std::move(done));
  }

  // Every cache has been complete at some time.
  bool synced() const;
  // Every cache is following the server now.
  bool live() const { return live_; }
  // Why some cache is not live, if that is known yet.
  std::string problem() const;
  // While some caches are yet to be made, it is neither synced nor live. `why` may be empty.
  void set_incomplete(std::optional<std::string> why);
  // As live(), but for the caches that there are.
  bool has_live_caches() const;
  // Called on a later turn of the loop when any of the three may have changed.
  void on_state_change(std::function<void()> callback) {
    listeners_.push_back(std::move(callback));
  }

  // While the check says no, controllers decide nothing and no write is sent.
  void set_leader_check(Client::LeaderCheck leader_check) {
    client_.set_leader_check(std::move(leader_check));
  }
  const Client::LeaderCheck& leader_check() const { return client_.leader_check(); }
  bool is_leader() const { return client_.is_leader(); }
  size_t writes_under_way() const { return client_.writes_under_way(); }
  size_t max_in_flight() const { return client_.max_in_flight(); }

  const std::string& name() const { return name_; }
  Loop& loop() const { return client_.loop(); }
  Now now() const { return loop().now(); }

  // For a leader's own cluster. Before this time, it may have been restored from a backup.
  WallTime led_since;

  // One kind being followed. Cache is its typed interface.
  class Feed {
   public:
    Feed(Cluster& cluster, Scope scope, Store::Hooks hooks);
    ~Feed();

    // Makes the cluster's state depend on it. One that is added for a namespace begins without.
    void require();

    Store store;
    Reflector reflector;

   private:
    Cluster& cluster_;
    bool is_required_;
  };

 private:
  // Those that may hold objects of the kind in this namespace.
  std::vector<Feed*> feeds_for(const Kind& kind, const std::string& ns) const;
  void send_next_event();
  void state_changed();
  void log_problem();
  void update_liveness();

  Client client_;
  std::string name_;
  std::string component_;
  std::vector<Feed*> required_;
  std::multimap<std::string, Feed*, std::less<>> feeds_by_scope_;
  std::optional<std::string> incomplete_;
  bool live_ = true;
  std::vector<std::function<void()>> listeners_;
  std::string shown_problem_;
  std::set<std::string> known_problems_;
  std::deque<Request> events_;
  Handle event_call_;
  Handle notify_;
  Handle log_later_;
};

}  // namespace kferry::kube
