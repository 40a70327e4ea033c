// One API server: calls with deadlines and a cap on how many are in flight, and watches whose
// silence is checked. Each cluster has its own Client, so that a hung one delays no other.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>

#include "common/api/plan.h"
#include "common/kube/client/response.h"
#include "common/kube/loop/loop.h"

namespace kferry::kube {

class Client {
 public:
  // With 32 or more at work in it, the server starts to drop watches as too slow.
  static constexpr size_t kCallsAtServer = 16;
  static constexpr size_t kMostInFlight = 128;
  static constexpr Duration kCallDeadline = 30s;
  // For a watch's headers, and for a probe.
  static constexpr Duration kAnswerDeadline = 10s;
  // An idle watch and a dead one look alike, so after this much silence a probe is sent.
  static constexpr Duration kProbeAfter = 5s;

  using Done = std::function<void(Result<Json>)>;

  using LeaderCheck = std::function<bool()>;

  struct WatchReceiver {
    std::function<void()> on_open;
    WatchDecoder::Handler on_event;
    // Success if the server ended the watch in good order. Only this may destroy the handle.
    std::function<void(Result<void>)> on_end;
    std::shared_ptr<Decoder> decoder;  // As in Request.
  };

  // It must outlive all its handles.
  Client(Loop& loop, Credentials credentials);

  // Waits out a 429 for as long as the deadline allows, and resends nothing else.
  [[nodiscard]] Handle call(Request request, Done done);
  // The path must have a query already; the server is asked to end the watch after `lifetime`.
  [[nodiscard]] Handle watch(const std::string& path, Duration lifetime, WatchReceiver receiver,
                             ConnectionPool pool = ConnectionPool::Watches);

  // Asked just before anything but a GET is sent. If it says no, the call fails unsent.
  void set_leader_check(LeaderCheck leader_check) { leader_check_ = std::move(leader_check); }
  const LeaderCheck& leader_check() const { return leader_check_; }
  bool is_leader() const { return !leader_check_ || leader_check_(); }
  size_t writes_under_way() const;
  // Those at the server, and as many as its distance keeps on their way.
  size_t max_in_flight() const;

  Loop& loop() const { return loop_; }
  // For what is neither a call nor a watch.
  Transport& transport() const { return *transport_; }

 private:
  class Call;
  class Watch;

  // The watches that share a connection.
  struct WatchGroup {
    ConnectionPool pool;
    SteadyTime last_heard;
    std::list<Watch*> watches;
    Handle probe_timer;
    Handle probe;
  };

  void send_waiting();
  void renew_calls();
  void schedule_probe(WatchGroup& group, Duration delay);
  void probe(WatchGroup& group);
  void fail_watches(WatchGroup& group, const Error& error);

  Loop& loop_;
  std::unique_ptr<Transport> transport_;
  LeaderCheck leader_check_;
  std::list<Call*> waiting_;
  std::list<Call*> in_flight_;
  std::map<ConnectionPool, WatchGroup> watch_groups_;
  Handle send_timer_;
  // Since the connection was last replaced. A slower answer has queued, which more calls would not
  // mend.
  std::optional<Duration> fastest_answer_;
};

Request request_for(const Action& action);

}  // namespace kferry::kube
