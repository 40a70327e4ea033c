// Keeps a Store in step with the server: a paged list, then a watch from that list's version.
//
// A broken watch is resumed without a list. A server whose etcd was restored would accept the
// version too, with another history behind it. So the watch is resumed one write earlier, and
// counts only once the server has repeated the last writes that the store knows of.
#pragma once

#include <optional>
#include <vector>

#include "common/kube/client/client.h"
#include "common/kube/controller/store.h"

namespace kferry::kube {

// Which objects of a kind to follow. Empty fields select everything.
struct Scope {
  const Kind* kind = nullptr;
  std::string ns;
  std::string name;
  std::string label;
  std::string label_value;  // If empty, the label only has to exist.
  std::string field_selector;
  // With these answers the kind counts as having no objects, and the server is asked again.
  bool optional = false;  // The server lacks the kind.
  // Not while it has objects, though, which would look deleted.
  bool may_be_forbidden = false;
  // The cache follows only what its add_namespace() names.
  bool by_namespace = false;
  // It stops after one complete list, for a caller who may not watch.
  bool list_only = false;
  ConnectionPool pool = ConnectionPool::Watches;

  std::string path() const;
  bool holds(const Json& object) const;
};

class Reflector {
 public:
  static constexpr int kPageSize = 250;
  static constexpr Duration kWatchLifetime = 5min;
  static constexpr Duration kRepeatDeadline = 2s;
  static constexpr Duration kFirstRetry = 250ms;
  static constexpr Duration kLongestRetry = 30s;

  Reflector(Client& client, Scope scope, Store& store, std::function<void()> on_state_change);

  const Scope& scope() const { return scope_; }
  // The store has been complete at some time.
  bool synced() const { return synced_; }
  // The store is complete, and a watch is open or being renewed.
  bool live() const { return live_; }
  // Why it is not live; empty until the first attempt has failed.
  const std::string& problem() const { return problem_; }
  // The last failure of a list or a watch, even if it has recovered since.
  const std::optional<Error>& last_error() const { return last_error_; }

  // It is not live because the server forbids the list or the watch.
  bool is_forbidden() const {
    return !live_ && last_error_ && last_error_->kind == Failure::Rejected;
  }

  // Why the kind counts as having no objects, if it does.
  const std::optional<Error>& list_error() const { return list_error_; }
  // Whether that was the answer at `time` or later. If not, the server is asked again at once, and
  // its answer counts as a change of state.
  bool confirm_list_error(WallTime time);

 private:
  void start();
  void list();
  void request_page(const std::string& next);
  void take_page(const Json& page);
  void watch();
  void resume();
  void take_resumed(std::string_view type, const Json& object);
  void on_watch_end(const Result<void>& outcome, uint64_t from, SteadyTime began);
  void retry(const Error& error);
  void report(const Error& error);
  void set_state(bool live, std::string problem);
  SteadyTime now() const { return client_.loop().now().steady; }

  Client& client_;
  Store& store_;
  Scope scope_;
  std::function<void()> on_state_change_;
  std::optional<Error> last_error_;
  std::optional<Error> list_error_;
  WallTime list_error_at_;
  bool confirming_ = false;
  bool is_needed_ = false;  // Somebody has asked about its list error.
  bool synced_ = false;
  bool live_ = false;
  std::string problem_;
  // Its last list was complete, and nothing has spoken against the store since.
  bool can_resume_ = false;
  // Of a resumed watch: the writes that it has yet to repeat, the next one last.
  std::vector<Store::Mark> awaited_;
  bool has_repeated_one_ = false;
  Handle giving_up_;
  SteadyTime list_began_;
  int64_t failures_ = 0;
  Handle step_;  // The call, watch or pause that is under way.
};

}  // namespace kferry::kube
