#include "e2e/bench/meter.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "e2e/bench/exposition.h"

namespace kferry::bench {
namespace {

constexpr std::array<std::string_view, 5> kReadingVerbs{"GET", "LIST", "WATCH", "WATCHLIST",
                                                        "CONNECT"};

double cpu_milliseconds(std::optional<pid_t> pid, const std::string& name) {
  clockid_t clock{};
  timespec time{};
  if (!pid || clock_getcpuclockid(*pid, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    throw std::runtime_error(name + " has exited");
  }
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

}  // namespace

Counts difference(Counts later, const Counts& earlier) {
  for (const auto& [name, count] : earlier) later[name] -= count;
  std::erase_if(later, [](const auto& each) { return each.second == 0; });
  return later;
}

Cost Cost::operator-(const Cost& earlier) const {
  return {difference(writes, earlier.writes), difference(cpu, earlier.cpu)};
}

double Cost::all_writes() const {
  double sum = 0;
  for (const auto& [name, count] : writes) sum += count;
  return sum;
}

double Cost::timed_writes() const {
  double sum = 0;
  for (const auto& [name, count] : writes) {
    sum += name.contains("queues/status") || name.contains("clusters/status") ? count : 0;
  }
  return sum;
}

double Cost::cpu_of(std::string_view program) const {
  double sum = 0;
  for (const auto& [name, time] : cpu) sum += name.ends_with(program) ? time : 0;
  return sum;
}

void Cost::itemise(Figures& figures, std::string_view title, int64_t jobs) const {
  for (const auto& [name, count] : writes) {
    figures.add(fmt::format("{}: writes per Job", title), name, count / static_cast<double>(jobs));
  }
  for (const auto& [name, time] : cpu) {
    figures.add(fmt::format("{}: CPU per Job (ms)", title), name, time / static_cast<double>(jobs));
  }
}

Counts Meter::writes() {
  Counts counts;
  for (const Sandbox::Site& site : sandbox_.sites) {
    for (const Sample& each :
         samples_of(sandbox_.scrape(site.credentials), "apiserver_request_total")) {
      const std::string_view resource = each.label("resource");
      const std::string_view part = each.label("subresource");
      if (resource == "leases" || std::ranges::count(kReadingVerbs, each.label("verb")) > 0)
        continue;
      counts[fmt::format("{} {}{}{} {} {}", site.cluster.name(), resource, part.empty() ? "" : "/",
                         part, each.label("verb"), each.label("code"))] += each.value;
    }
  }
  return difference(std::move(counts), traffic_.own_writes());
}

Counts Meter::cpu() const {
  Counts times;
  for (const std::string& cluster : kClusters) {
    const std::string daemon = sandbox_.daemon_of(cluster);
    times[cluster + " daemon"] = cpu_milliseconds(sandbox_.pid_of(daemon), daemon);
    for (const char* program : {"kube-apiserver", "etcd", "kube-controller-manager"}) {
      const std::string name = fmt::format("{}-{}", cluster, program);
      times[fmt::format("{} {}", cluster, program)] = cpu_milliseconds(sandbox_.pid_of(name), name);
    }
  }
  return times;
}

Cost Meter::settled() {
  constexpr Duration kLongest = 15min;
  const SteadyTime limit = sandbox_.loop.now().steady + kLongest;
  for (Counts last = writes(); sandbox_.loop.now().steady < limit;) {
    // Read before the quiet time, so that idling is not charged to the Jobs.
    Counts times = cpu();
    sandbox_.pause(kQuiet);
    if (const Counts earlier = std::exchange(last, writes()); earlier == last) {
      return {std::move(last), std::move(times)};
    }
  }
  throw std::runtime_error("writes have not ceased within " + format_duration(kLongest));
}

Memory Meter::memory_of_daemon(const std::string& cluster) const {
  const pid_t pid = sandbox_.pid_of(sandbox_.daemon_of(cluster)).value_or(0);
  const std::string status = must(kube::read_file(fmt::format("/proc/{}/status", pid)));
  const auto mib = [&](std::string_view field) {
    return std::stod(status.substr(status.find(field) + field.size())) / 1024;
  };
  return {mib("VmRSS:"), mib("VmHWM:")};
}

}  // namespace kferry::bench
