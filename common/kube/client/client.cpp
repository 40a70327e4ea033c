#include "common/kube/client/client.h"

#include <algorithm>

#include "common/kube/credentials/url.h"

namespace kferry::kube {
namespace {

Error no_answer(Failure kind, Duration deadline) {
  return {kind, "no answer within " + format_duration(deadline)};
}

}  // namespace

class Client::Call final : public Pending {
 public:
  Call(Client& client, Request request, Done done)
      : client_(client),
        request_(std::move(request)),
        done_(std::move(done)),
        list_(&client.waiting_),
        place_(list_->insert(list_->end(), this)),
        expires_(client.loop_.now().steady + kCallDeadline),
        // libcurl's own timeout does not run while a request waits for a stream.
        deadline_(client.loop_.after(kCallDeadline, [this] { time_out(); })) {}

  // NOLINTNEXTLINE(bugprone-exception-escape): a timer that Asio cannot set is fatal anyway.
  ~Call() override { leave(); }

  void start() {
    client_.in_flight_.splice(client_.in_flight_.end(), *list_, place_);
    list_ = &client_.in_flight_;
    send();
  }

  bool writes() const { return request_.method != "GET"; }

 private:
  void send() {
    if (writes() && !client_.is_leader()) {
      step_ = client_.loop_.after({}, [this] {
        finish(std::unexpected(Error{Failure::Unavailable, "this replica does not lead"}));
      });
      return;
    }
    sent_at_ = client_.loop_.now().steady;
    step_ = client_.transport_->send(request_, {.on_done = [this](Result<Response> response) {
                                       answered(std::move(response));
                                     }});
  }

  void answered(Result<Response> response) {
    if (response) {
      const Duration took = client_.loop_.now().steady - sent_at_;
      client_.fastest_answer_ = std::min(took, client_.fastest_answer_.value_or(took));
    }
    if (response && response->status == 429 && request_.waits_out_429) {
      const Duration pause = std::max<Duration>(response->retry_after, 1s);
      if (client_.loop_.now().steady + pause < expires_) {
        step_ = client_.loop_.after(pause, [this] { send(); });
        return;
      }
    }
    finish(response ? interpret(std::move(*response))
                    : std::unexpected(std::move(response.error())));
  }

  void time_out() {
    const bool sent = list_ == &client_.in_flight_;
    if (sent) client_.renew_calls();
    finish(std::unexpected(
        no_answer(sent ? Failure::OutcomeUnknown : Failure::Unavailable, kCallDeadline)));
  }

  void leave() {
    step_.reset();
    deadline_.reset();
    if (list_ == nullptr) return;
    std::exchange(list_, nullptr)->erase(place_);
    if (client_.waiting_.empty()) return;
    client_.send_timer_ = client_.loop_.after({}, [client = &client_] { client->send_waiting(); });
  }

  void finish(Result<Json> result) {
    leave();
    const Done done = std::move(done_);
    done(std::move(result));
  }

  Client& client_;
  Request request_;
  Done done_;
  std::list<Call*>* list_;
  std::list<Call*>::iterator place_;
  SteadyTime expires_;
  SteadyTime sent_at_;
  Handle deadline_;
  Handle step_;
};

class Client::Watch final : public Pending {
 public:
  Watch(Client& client, WatchGroup& group, const std::string& path, Duration lifetime,
        WatchReceiver receiver)
      : client_(client), group_(group), receiver_(std::move(receiver)), lifetime_(lifetime) {
    group_.watches.push_back(this);
    expect_within(kAnswerDeadline);
    exchange_ = client_.transport_->send(
        {.path = fmt::format("{}&watch=true&timeoutSeconds={}", path, lifetime / 1s),
         .pool = group.pool,
         .decoder = receiver_.decoder},
        {.on_data = [this](const Piece& piece) { received(piece); },
         .on_done = [this](const Result<Response>& response) { ended(response); }});
  }

  ~Watch() override { group_.watches.remove(this); }

  void finish(Result<void> result) {
    group_.watches.remove(this);
    exchange_.reset();
    deadline_.reset();
    const auto on_end = std::move(receiver_.on_end);
    on_end(std::move(result));
  }

 private:
  void expect_within(Duration limit) {
    deadline_ = client_.loop_.after(limit, [this, limit] {
      client_.transport_->renew(group_.pool);
      finish(std::unexpected(no_answer(Failure::Unavailable, limit)));
    });
  }

  void received(const Piece& piece) {
    group_.last_heard = client_.loop_.now().steady;
    if (!std::exchange(open_, true)) {
      deadline_.reset();
      if (client_.transport_->can_fall_silent()) expect_within(lifetime_ + kCallDeadline);
      receiver_.on_open();
    }
    if (Result<void> fed = decoder_.feed(piece, receiver_.on_event); !fed) finish(std::move(fed));
  }

  void ended(const Result<Response>& response) {
    if (!response) {
      finish(std::unexpected(response.error()));
    } else if (response->status == 200) {
      finish({});
    } else {
      const Result<Json> answer = interpret(*response);
      finish(std::unexpected(answer ? error_of(response->status, {}) : answer.error()));
    }
  }

  Client& client_;
  WatchGroup& group_;
  WatchReceiver receiver_;
  Duration lifetime_;
  WatchDecoder decoder_;
  bool open_ = false;
  Handle deadline_;
  Handle exchange_;
};

Client::Client(Loop& loop, Credentials credentials)
    : loop_(loop), transport_(loop.connect(std::move(credentials))) {}

Handle Client::call(Request request, Done done) {
  auto call = std::make_unique<Call>(*this, std::move(request), std::move(done));
  send_waiting();
  return call;
}

Handle Client::watch(const std::string& path, Duration lifetime, WatchReceiver receiver,
                     ConnectionPool pool) {
  const auto [place, is_new] =
      watch_groups_.try_emplace(pool, WatchGroup{pool, loop_.now().steady});
  if (is_new && transport_->can_fall_silent()) schedule_probe(place->second, kProbeAfter);
  return std::make_unique<Watch>(*this, place->second, path, lifetime, std::move(receiver));
}

size_t Client::writes_under_way() const {
  return static_cast<size_t>(std::ranges::count_if(in_flight_, &Call::writes));
}

size_t Client::max_in_flight() const {
  // Enough for a server that takes 500 calls a second.
  constexpr Duration kBetweenCalls = 2ms;
  const auto on_their_way =
      static_cast<size_t>(fastest_answer_.value_or(Duration{}) / kBetweenCalls);
  return std::min(kCallsAtServer + on_their_way, kMostInFlight);
}

void Client::renew_calls() {
  transport_->renew(ConnectionPool::Calls);
  fastest_answer_.reset();
}

void Client::send_waiting() {
  while (!waiting_.empty() && in_flight_.size() < max_in_flight()) waiting_.front()->start();
}

void Client::schedule_probe(WatchGroup& group, Duration delay) {
  group.probe.reset();
  group.probe_timer = loop_.after(delay, [this, &group] { probe(group); });
}

void Client::probe(WatchGroup& group) {
  const Duration silence = loop_.now().steady - group.last_heard;
  if (group.watches.empty() || silence < kProbeAfter) {
    schedule_probe(group, group.watches.empty() ? kProbeAfter : kProbeAfter - silence);
    return;
  }
  group.probe_timer = loop_.after(kAnswerDeadline, [this, &group] {
    fail_watches(group, no_answer(Failure::Unavailable, kAnswerDeadline));
  });
  const auto answered = [this, &group](const Result<Response>& response) {
    if (!response) {
      fail_watches(group, response.error());
    } else if (response->status == 401) {
      // A watch outlives the token that opened it, while every call is refused.
      fail_watches(group, interpret(*response).error());
    } else {
      schedule_probe(group, kProbeAfter);
    }
  };
  group.probe = transport_->send({.path = std::string(kProbePath), .pool = group.pool},
                                 {.on_done = answered});
}

void Client::fail_watches(WatchGroup& group, const Error& error) {
  schedule_probe(group, kProbeAfter);
  transport_->renew(group.pool);
  renew_calls();
  for (size_t left = group.watches.size(); left > 0 && !group.watches.empty(); --left) {
    group.watches.front()->finish(std::unexpected(error));
  }
}

Request request_for(const Action& action) {
  constexpr std::string_view kJson = "application/json";
  constexpr std::string_view kMergePatch = "application/merge-patch+json";
  const std::string path = path_of(*action.kind, action.key);
  switch (action.verb) {
    case Action::Verb::Create:
      return {"POST", path_of(*action.kind, {.ns = action.key.ns}), kJson, action.body.dump()};
    case Action::Verb::DryRunCreate:
      return {"POST", path_of(*action.kind, {.ns = action.key.ns}) + "?dryRun=All", kJson,
              action.body.dump()};
    case Action::Verb::Patch:
      return {"PATCH", path, kMergePatch, action.body.dump()};
    case Action::Verb::PatchStatus:
      return {"PATCH", path + "/status", kMergePatch, action.body.dump()};
    case Action::Verb::Delete:
      return {"DELETE", path, kJson, action.body.dump()};
    case Action::Verb::Evict:
      return {.method = "POST",
              .path = path + "/eviction",
              .content_type = kJson,
              .body = action.body.dump(),
              .waits_out_429 = false};
    case Action::Verb::Read:
      break;
  }
  return {.path = path};
}

}  // namespace kferry::kube
