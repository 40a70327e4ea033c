// What logs that go through the manager cost it, and the jobs that it dispatches meanwhile.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include "common/kube/client/await.h"
#include "common/kube/credentials/url.h"
#include "e2e/bench/manifests.h"
#include "e2e/bench/trial.h"

namespace kferry::bench {
namespace {

constexpr std::string_view kStreamsSection = "Logs through the manager";
constexpr double kMebibyte = 1 << 20;

// Returns the path of its log on the hub.
std::string run_talking_pod(Trial& trial, const std::string& name, const std::string& script) {
  Sandbox::Site& hub = trial.sandbox.hub();
  Json pod = new_object(kinds::kPod, {kName, name});
  pod.edit_at("metadata.labels").edit("kueue.x-k8s.io/queue-name") = kName;
  pod.edit_at("spec.containers")
      .push(Json::object({{"name", "main"},
                          {"image", "example.com/work:1"},
                          {"command", Json::array({"sh", "-c", script + "; sleep infinity"})}}));
  const std::string uid = hub.call(create(kinds::kPod, pod, "create")).at("metadata.uid").str();
  trial.await(hub, kinds::kPod, {kName, name}, "run",
              [](const Json& seen) { return seen.at("status.phase").str() == "Running"; });
  const Json workloads = hub.call(read(kinds::kWorkload, {.ns = kName}, "list"));
  for (const Json& each : workloads["items"].items()) {
    if (each.at("metadata.ownerReferences").item(0)["uid"].str() == uid)
      return fmt::format("{}/proxy{}/log", kube::path_of(kinds::kWorkloadProxy, key_of(each)),
                         kube::path_of(kinds::kPod, {kName, name}));
  }
  throw std::runtime_error("pod/" + name + " has no Workload");
}

// Each user may have 128.
class Followers {
 public:
  Followers(Sandbox& sandbox, const std::string& log, int64_t count) {
    constexpr int64_t kPerUser = 100;
    for (int64_t i = 0; i < count; ++i) {
      kube::Credentials user = sandbox.hub().credentials;
      user.as_user = fmt::format("reader-{}", i / kPerUser);
      user.as_groups = {"system:masters"};
      if (i % kPerUser == 0) users_.push_back(sandbox.loop.connect(user));
      streams_.push_back(users_.back()->send(
          {.path = log + "?follow=true&tailLines=1", .pool = kube::ConnectionPool::Watches},
          {.on_data =
               [this, i](const kube::Piece& piece) {
                 if (!piece.bytes.empty()) heard_.insert(i);
               },
           .on_done = [this](const auto& /*end*/) { ++ended_; }}));
    }
    expect_a_line_on_each(sandbox);
  }

  void expect_a_line_on_each(Sandbox& sandbox) {
    heard_.clear();
    sandbox.wait_until("each followed log",
                       [this] { return heard_.size() == streams_.size() || ended_ > 0; });
    if (ended_ > 0) throw std::runtime_error(fmt::format("{} followed logs have ended", ended_));
  }

 private:
  std::vector<std::unique_ptr<kube::Transport>> users_;
  std::vector<kube::Handle> streams_;
  std::set<int64_t> heard_;
  int ended_ = 0;
};

// Reads a log no faster than it is told to.
class Download {
 public:
  Download(Sandbox& sandbox, const std::string& log, double mebibytes_a_second)
      : sandbox_(sandbox),
        transport_(sandbox.loop.connect(sandbox.hub().credentials)),
        rate_(mebibytes_a_second) {
    boost::asio::co_spawn(sandbox.loop.context(), read(log),
                          [this](const std::exception_ptr& /*none*/) { has_ended_ = true; });
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): only a bug throws.
  ~Download() {
    is_stopped_ = true;
    sandbox_.loop.run_until([this] { return has_ended_; });
  }

  bool has_ended() const { return has_ended_; }
  double mebibytes() const { return mebibytes_; }

 private:
  kube::Task<> read(std::string log) {
    const Result<kube::Response> answer = co_await kube::await<kube::Response>([&](auto done) {
      return transport_->send({.path = log, .pool = kube::ConnectionPool::Own},
                              {.on_done = std::move(done)});
    });
    if (!answer || !answer->connection) co_return;
    std::vector<char> buffer(size_t{64} << 10);
    boost::asio::steady_timer timer(sandbox_.loop.context());
    for (const Instant began = instant(); !is_stopped_;) {
      const size_t size = co_await answer->connection->read(buffer);
      if (size == 0) break;
      mebibytes_ += static_cast<double>(size) / kMebibyte;
      sandbox_.note_progress();
      timer.expires_at(began +
                       std::chrono::microseconds(static_cast<int64_t>(mebibytes_ / rate_ * 1e6)));
      co_await timer.async_wait(boost::asio::use_awaitable);
    }
  }

  Sandbox& sandbox_;
  std::unique_ptr<kube::Transport> transport_;
  double rate_;
  double mebibytes_ = 0;
  bool is_stopped_ = false;
  bool has_ended_ = false;
};

// The median, in milliseconds from a Job's submission to its start.
double latency_in_burst(Trial& trial) {
  const int64_t jobs = trial.sizes.through;
  trial.meter.settled();
  trial.traffic.run(jobs);
  std::vector<double> samples;
  const auto& lives = trial.traffic.lives();
  for (auto life = lives.end() - jobs; life != lives.end(); ++life)
    samples.push_back(milliseconds(life->submitted, *life->started));
  return Summary::of(std::move(samples)).median;
}

}  // namespace

void measure_streams(Trial& trial) {
  constexpr int kRounds = 3;
  constexpr double kSlowReader = 5;
  constexpr double kAnySpeed = 1e6;
  Sandbox& sandbox = trial.sandbox;
  const auto add = [&](std::string_view name, double value, std::optional<double> limit = {}) {
    trial.figures.add(kStreamsSection, name, value, limit);
  };
  const auto memory = [&] { return trial.meter.memory_of_daemon("hub").resident_mib; };
  std::string ticks = "true";
  for (int i = 0; i < 1200; ++i) ticks += "; echo tick; sleep 1";
  const std::string ticking = run_talking_pod(trial, "ticking", ticks);
  const std::string large = run_talking_pod(trial, "large", "seq 120000000");
  add("Followed logs, each with a line a second", static_cast<double>(trial.sizes.streams));

  // In turns, since an API server slows down as its Jobs pile up.
  latency_in_burst(trial);
  for (int round = 0; round < kRounds; ++round) {
    const double alone = latency_in_burst(trial);
    const double without = memory();
    Followers followers(sandbox, ticking, trial.sizes.streams);
    if (round == 0) add("Manager's memory for those logs (MiB)", memory() - without);
    const Download slow(sandbox, large, kSlowReader);
    const double beside = latency_in_burst(trial);
    followers.expect_a_line_on_each(sandbox);
    if (slow.has_ended()) throw std::runtime_error("the large log has broken off");
    add("Submit to start in a burst, alone (ms)", alone);
    add("The same beside those logs and a large one that is read at 5 MiB/s (ms)", beside);
    add("Ratio of the two", beside / alone, 1.2);
  }

  Followers followers(sandbox, ticking, trial.sizes.streams);
  const double before = memory();
  double most = before;
  const Instant began = instant();
  const Download fast(sandbox, large, kAnySpeed);
  for (; !fast.has_ended(); sandbox.pause(100ms)) most = std::max(most, memory());
  followers.expect_a_line_on_each(sandbox);
  add("Large log, read to its end (MiB)", fast.mebibytes());
  add("Its speed (MiB/s)", fast.mebibytes() * 1000 / milliseconds(began, instant()));
  add("Manager's memory before it (MiB)", before);
  add("Most that this grew meanwhile (MiB)", most - before, 8);
}

}  // namespace kferry::bench
