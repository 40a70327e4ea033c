// What all parts of one run share: its chance, its time, and the account of what happened.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <vector>

#include "common/kube/loop/loop.h"

namespace kferry::simulation {

// The standard's distributions differ between libraries, and a seed must not.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  // Both ends are included.
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(engine_() % static_cast<uint64_t>(most - least + 1));
  }
  Duration between(Duration least, Duration most) {
    return Duration(between(least.count(), most.count()));
  }
  bool percent(int64_t chance) { return chance > 0 && between(1, 100) <= chance; }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  template <typename Items>
  auto& pick(Items& items) {
    return *std::next(items.begin(), between(0, std::ssize(items) - 1));
  }

 private:
  std::mt19937_64 engine_;
};

struct Violation {
  std::string invariant;
  std::string detail;
};

struct Report {
  std::optional<Violation> violation;
  // How often each kind of fault and outcome occurred.
  std::map<std::string_view, int64_t> tally;
  // Of every change to every object, and when it was made.
  size_t digest = 0;
  Duration length{};
};

class Process;

class Timeline final : public kube::Clock {
 public:
  Timeline(uint64_t seed, bool aloud);
  ~Timeline() override;
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  Duration elapsed() const { return report.length; }
  Now now() const override;
  kube::Handle after(Duration delay, std::function<void()> callback) override;
  // The same, on a process's own loop.
  kube::Handle after(Duration delay, Process* process, std::function<void()> callback);
  // The same, for what is never cancelled.
  void in(Duration delay, std::function<void()> callback);
  // Ends early at a violation.
  void run_for(Duration time);

  bool is_aloud() const { return aloud_; }
  template <typename... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) const {
    if (aloud_) print(fmt::format(format, std::forward<Args>(args)...));
  }
  // Counts a fault or an outcome. `kind` must be a literal.
  void note(std::string_view kind, std::string_view subject);
  // Only the first is kept.
  void violate(std::string_view invariant, std::string detail);

  Random random;
  Report report;

 private:
  class Ticket;
  struct Task {
    std::function<void()> callback;
    Process* process = nullptr;
    // Never used again, unlike its place in `tasks_`. 0 once it has run or is cancelled.
    uint64_t id = 0;
  };
  struct Entry {
    Duration due;
    uint64_t order = 0;
    uint64_t id = 0;
    size_t task = 0;

    bool operator>(const Entry& other) const {
      return due != other.due ? due > other.due : order > other.order;
    }
  };

  Entry add(Duration delay, Process* process, std::function<void()> callback);
  void enqueue(Entry entry);
  // Takes out the next entry, unless it is due after `end`.
  std::optional<Entry> take_next(Duration end);
  std::function<void()> release(size_t task);
  void print(std::string_view line) const;

  bool aloud_;
  std::vector<Task> tasks_;
  std::vector<size_t> free_tasks_;
  // Many tasks have no delay, and most with a long one are deadlines that get cancelled.
  // Kept apart, neither slows down the others.
  std::deque<Entry> immediate_;
  std::vector<Entry> near_;
  std::vector<Entry> far_;
  uint64_t enqueued_ = 0;
};

// The event loop of one process, from its start to its death.
class Process final : public kube::Loop {
 public:
  using Dial = std::function<std::unique_ptr<kube::Transport>(Process&, const std::string& server)>;

  Process(Timeline& timeline, std::string its_name, Dial dial)
      : name(std::move(its_name)), timeline_(timeline), dial_(std::move(dial)) {}

  Now now() const override { return timeline_.now(); }
  kube::Handle after(Duration delay, std::function<void()> callback) override {
    return timeline_.after(delay, this, std::move(callback));
  }
  std::unique_ptr<kube::Transport> connect(kube::Credentials credentials) override {
    return dial_(*this, credentials.server);
  }
  // Runs it, and whatever it has posted to Asio's loop.
  void enter(const std::function<void()>& callback);

  const std::string name;
  // It gets no processor time before this.
  Duration frozen_until{};

 private:
  Timeline& timeline_;
  Dial dial_;
};

}  // namespace kferry::simulation
