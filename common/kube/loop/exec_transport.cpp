// A Transport that gets its credential from an exec plugin, and keeps it fresh.
#include <algorithm>
#include <list>
#include <utility>

#include "common/kube/credentials/exec_plugin.h"
#include "common/kube/loop/log.h"
#include "common/kube/loop/loop.h"
#include "common/kube/loop/subprocess.h"

namespace kferry::kube {
namespace {

// Between two runs of a plugin that fails, or whose credentials are short-lived or refused.
constexpr Duration kShortestPause = 1s;
constexpr Duration kLongestPause = 30s;
// A write has passed the leader check, and leadership may end, so it is not held back for long.
constexpr Duration kWriteTimeout = 2s;

// One credential in use. Calls under way keep it alive.
struct Session {
  ExecCredential credential;
  std::unique_ptr<Transport> transport;
  bool accepted = false;  // The server has answered with something other than 401.
};

class ExecTransport final : public Transport {
 public:
  ExecTransport(Loop& loop, Credentials credentials)
      : loop_(loop),
        credentials_(std::move(credentials)),
        command_(*std::exchange(credentials_.exec, std::nullopt)) {}

  Handle send(Request request, Receiver receiver) override {
    return std::make_unique<Call>(*this, std::move(request), std::move(receiver));
  }

  void renew(ConnectionPool pool) override {
    if (session_) session_->transport->renew(pool);
  }

 private:
  class Call final : public Pending {
   public:
    Call(ExecTransport& owner, Request request, Receiver receiver)
        : owner_(owner),
          request_(std::move(request)),
          receiver_(std::make_shared<Receiver>(std::move(receiver))),
          place_(owner.calls_.insert(owner.calls_.end(), this)),
          began_(owner.loop_.now().steady) {
      attempt();
    }

    ~Call() override { owner_.calls_.erase(place_); }

    void plugin_ended() {
      if (state_ == State::Waiting) {
        attempt();
      } else if (state_ == State::Streaming && owner_.session_ && session_ != owner_.session_) {
        // A watch is ended in good order, so that it goes on where the probes now go. Left on the
        // old connection, it could fall silent unnoticed.
        finish_soon(Response{.status = 200});
      }
    }

   private:
    enum class State { Waiting, Sent, Streaming, Ended };

    void attempt() {
      step_.reset();
      session_ = owner_.session_;
      const bool writes = request_.method != "GET";
      const Duration remaining = kWriteTimeout - (owner_.loop_.now().steady - began_);
      if (!session_ && !owner_.run_unless_pausing()) {
        finish_soon(std::unexpected(owner_.failure_));
      } else if (writes && remaining <= Duration{}) {
        finish_soon(std::unexpected(owner_.error("gave no credential in time for a write")));
      } else if (session_) {
        forward();
      } else {
        state_ = State::Waiting;
        if (writes) step_ = owner_.loop_.after(remaining, [this] { attempt(); });
      }
    }

    void forward() {
      state_ = State::Sent;
      Receiver inner{
          .on_done = [this](Result<Response> response) { answered(std::move(response)); }};
      if (receiver_->on_data) {
        inner.on_data = [this, receiver = receiver_](const Piece& piece) {
          state_ = State::Streaming;
          owner_.on_accepted(*session_);
          receiver->on_data(piece);
        };
      }
      step_ = session_->transport->send(request_, std::move(inner));
    }

    void answered(Result<Response> response) {
      if (response && response->status == 401) {
        owner_.on_refused(*session_);
        // Nothing was done for a request that was refused so, and even a write can go again.
        if (!std::exchange(resent_, true)) {
          attempt();
          return;
        }
      } else if (response) {
        owner_.on_accepted(*session_);
      }
      finish(std::move(response));
    }

    void finish_soon(Result<Response> response) {
      state_ = State::Ended;
      step_ = owner_.loop_.after({}, [this, response = std::move(response)] { finish(response); });
    }

    void finish(Result<Response> response) {
      state_ = State::Ended;
      const auto receiver = receiver_;
      receiver->on_done(std::move(response));
    }

    ExecTransport& owner_;
    Request request_;
    // Shared, since it must outlive a callback that destroys this object.
    std::shared_ptr<Receiver> receiver_;
    std::list<Call*>::iterator place_;
    SteadyTime began_;
    State state_ = State::Waiting;
    bool resent_ = false;
    std::shared_ptr<Session> session_;
    Handle step_;
  };

  // Returns whether the plugin is running.
  bool run_unless_pausing() {
    if (loop_.now().steady >= paused_until_) run();
    return run_ != nullptr;
  }

  void run() {
    if (run_) return;
    refresh_.reset();
    run_ = run_program(loop_, command_, {}, [this](const Result<std::string>& output) {
      run_.reset();
      take(output ? parse_exec_credential(*output, command_.api_version)
                  : std::unexpected(output.error()));
      for (Call* call : calls_) call->plugin_ended();
    });
  }

  void take(const Result<ExecCredential>& credential) {
    if (!credential) {
      record_failure(credential.error().message);
      if (session_ && time_left() <= Duration{}) session_.reset();
      if (!session_) return;
      log::warn("{}: {}; its last credential still holds", credentials_.server, failure_.message);
      refresh_after(paused_until_ - loop_.now().steady);
      return;
    }
    if (!session_ || session_->credential != *credential) {
      Credentials complete = credentials_;
      complete.token = credential->token;
      complete.certificate_pem = credential->certificate_pem;
      complete.key_pem = credential->key_pem;
      session_ = std::make_shared<Session>(*credential, loop_.connect(std::move(complete)));
    }
    if (!credential->expires) return;
    // If it seems to have expired already, a clock is off, and the server is left to judge.
    const Duration left = time_left();
    refresh_after(left > Duration{} ? std::max(left * 2 / 3, kShortestPause) : kLongestPause);
  }

  Duration time_left() const {
    const std::optional<WallTime>& expires = session_->credential.expires;
    return expires ? *expires - loop_.now().wall : Duration::max();
  }

  void refresh_after(Duration delay) {
    refresh_ = loop_.after(delay, [this] { run(); });
  }

  Error error(std::string_view what) const {
    return {Failure::Unavailable, fmt::format("exec plugin {} {}", command_.program, what)};
  }

  void record_failure(std::string_view what) {
    failure_ = error(what);
    paused_until_ = loop_.now().steady + backoff(kShortestPause, kLongestPause, ++failures_);
  }

  void on_accepted(Session& session) {
    if (!std::exchange(session.accepted, true)) failures_ = 0;
  }

  void on_refused(const Session& session) {
    if (&session != session_.get()) return;
    if (!session.accepted)
      record_failure("gave a credential that the server refuses: Unauthorized");
    session_.reset();
    refresh_.reset();
  }

  Loop& loop_;
  Credentials credentials_;
  ExecCommand command_;
  std::shared_ptr<Session> session_;
  std::list<Call*> calls_;
  Handle run_;
  Handle refresh_;
  Error failure_;
  int64_t failures_ = 0;
  SteadyTime paused_until_;
};

}  // namespace

std::unique_ptr<Transport> make_exec_transport(Loop& loop, Credentials credentials) {
  return std::make_unique<ExecTransport>(loop, std::move(credentials));
}

}  // namespace kferry::kube
