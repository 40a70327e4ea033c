#include "e2e/simulation/timeline.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "common/api/testing/objects.h"
#include "common/kube/loop/log.h"

namespace kferry::simulation {
namespace {

// The daemons' log is global, so it needs to be told who is speaking.
const Timeline* narrator = nullptr;
const Process* speaker = nullptr;

}  // namespace

class Timeline::Ticket final : public kube::Pending {
 public:
  Ticket(Timeline& timeline, const Entry& entry)
      : timeline_(timeline), task_(entry.task), id_(entry.id) {}
  // NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory throws.
  ~Ticket() override {
    if (timeline_.tasks_[task_].id == id_) timeline_.release(task_);
  }
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;

 private:
  Timeline& timeline_;
  size_t task_;
  uint64_t id_;
};

Timeline::Timeline(uint64_t seed, bool aloud) : random(seed), aloud_(aloud) {
  narrator = aloud ? this : nullptr;
}

Timeline::~Timeline() {
  narrator = nullptr;
  // A callback may own the ticket of another.
  for (Task& task : tasks_) task.id = 0;
  for (Task& task : tasks_) task.callback = nullptr;
}

Now Timeline::now() const { return {testing::kEpoch + elapsed(), SteadyTime(1h + elapsed())}; }

Timeline::Entry Timeline::add(Duration delay, Process* process, std::function<void()> callback) {
  if (free_tasks_.empty()) {
    free_tasks_.push_back(tasks_.size());
    tasks_.emplace_back();
  }
  const Entry entry{elapsed() + std::max(delay, Duration{}), 0, ++enqueued_, free_tasks_.back()};
  free_tasks_.pop_back();
  tasks_[entry.task] = {std::move(callback), process, entry.id};
  enqueue(entry);
  return entry;
}

std::function<void()> Timeline::release(size_t task) {
  tasks_[task].id = 0;
  free_tasks_.push_back(task);
  return std::exchange(tasks_[task].callback, nullptr);
}

void Timeline::enqueue(Entry entry) {
  entry.order = ++enqueued_;
  if (entry.due == elapsed()) {
    immediate_.push_back(entry);
    return;
  }
  std::vector<Entry>& heap = entry.due < elapsed() + 1s ? near_ : far_;
  heap.push_back(entry);
  std::ranges::push_heap(heap, std::greater());
}

std::optional<Timeline::Entry> Timeline::take_next(Duration end) {
  const bool is_near = far_.empty() || (!near_.empty() && far_.front() > near_.front());
  std::vector<Entry>& heap = is_near ? near_ : far_;
  if (!immediate_.empty() && (heap.empty() || heap.front() > immediate_.front())) {
    const Entry next = immediate_.front();
    immediate_.pop_front();
    return next;
  }
  if (heap.empty() || heap.front().due > end) return {};
  std::ranges::pop_heap(heap, std::greater());
  const Entry next = heap.back();
  heap.pop_back();
  return next;
}

kube::Handle Timeline::after(Duration delay, std::function<void()> callback) {
  return after(delay, nullptr, std::move(callback));
}

kube::Handle Timeline::after(Duration delay, Process* process, std::function<void()> callback) {
  return std::make_unique<Ticket>(*this, add(delay, process, std::move(callback)));
}

void Timeline::in(Duration delay, std::function<void()> callback) {
  add(delay, nullptr, std::move(callback));
}

void Timeline::run_for(Duration time) {
  constexpr int kMostSteps = 200'000;
  const Duration end = elapsed() + time;
  for (int steps = 0; !report.violation; ++steps) {
    std::optional<Entry> next = take_next(end);
    if (!next) break;
    if (steps == kMostSteps) violate("settles", "some loop never comes to rest");
    if (tasks_[next->task].id != next->id) continue;
    report.length = next->due;
    Process* process = tasks_[next->task].process;
    if (process == nullptr) {
      release(next->task)();
    } else if (process->frozen_until > elapsed()) {
      next->due = process->frozen_until;
      enqueue(*next);
    } else {
      process->enter(release(next->task));
    }
  }
  if (!report.violation) report.length = end;
}

void Timeline::print(std::string_view line) const {
  fmt::print("{:4}.{:03} {}\n", elapsed() / 1s, (elapsed() % 1s).count(), line);
  std::fflush(stdout);
}

void Timeline::note(std::string_view kind, std::string_view subject) {
  ++report.tally[kind];
  say("* {}: {}", kind, subject);
}

void Timeline::violate(std::string_view invariant, std::string detail) {
  if (!report.violation) report.violation = {std::string(invariant), std::move(detail)};
}

void Process::enter(const std::function<void()>& callback) {
  speaker = this;
  callback();
  poll();
  speaker = nullptr;
}

}  // namespace kferry::simulation

// These take the place of common/kube/loop/log.cpp, so that lines have the story's time and a name.
namespace kferry::log {

void configure(Level /*level*/, Format /*format*/) {}

bool enabled(Level /*level*/) { return simulation::narrator != nullptr; }

void write(Level level, std::string_view message) {
  using simulation::speaker;
  if (!enabled(level)) return;
  simulation::narrator->say("    {} logs: {}", speaker != nullptr ? speaker->name : "", message);
}

}  // namespace kferry::log
