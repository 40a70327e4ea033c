#include "manager/kubectl/jobs/log_stream.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"
#include "manager/report/job_view.h"

namespace kferry::kubectl {
namespace {

constexpr size_t kLongestLine = size_t{1} << 20;
constexpr size_t kLongestSequence = 64;

std::vector<std::string> containers_of(const Json& pod) {
  std::vector<std::string> names;
  for (const char* list : {"spec.initContainers", "spec.containers"}) {
    for (const Json& each : pod.at(list).items()) names.push_back(each["name"].str());
  }
  return names;
}

bool has_started(const Json& pod, const std::string& container) {
  for (const char* list : {"status.initContainerStatuses", "status.containerStatuses"}) {
    for (const Json& each : pod.at(list).items()) {
      if (each["name"].str() != container) continue;
      return !each.at("state.running").is_null() || !each.at("state.terminated").is_null() ||
             !each.at("lastState.terminated").is_null();
    }
  }
  return false;
}

std::string default_container(const Document& pod) {
  const std::string_view named = pod.meta.annotation("kubectl.kubernetes.io/default-container");
  return named.empty() ? pod.json.at("spec.containers").item(0)["name"].str() : std::string(named);
}

bool is_colour_so_far(std::string_view sequence) {
  return sequence.starts_with("\x1b[") && sequence.size() < kLongestSequence &&
         sequence.find_first_not_of("0123456789;", 2) == std::string_view::npos;
}

}  // namespace

bool is_pod_of(const Workload& workload, const Meta& pod) {
  if (const std::string_view named = workload_named_by(pod); !named.empty())
    return named == workload.name_on_pods();
  return std::ranges::any_of(report::owners_of(workload), [&](const Owner* owner) {
    if (owner->is(kinds::kPod)) return owner->name == pod.key.name;
    return pod.controller && pod.controller->kind == owner->kind &&
           pod.controller->name == owner->name;
  });
}

Result<std::vector<LogSource>> choose_sources(std::vector<Document> pods, const Options& options,
                                              const LogSource& failed) {
  std::ranges::sort(pods, {}, [&](const Document& pod) {
    const std::string& phase = pod.json.at("status.phase").str();
    return std::tuple(pod.meta.key.name != failed.pod, phase != "Running", phase != "Succeeded",
                      pod.meta.key.name);
  });
  std::vector<LogSource> sources;
  bool has_container = options.container.empty() || pods.empty();
  for (const Document& pod : pods) {
    std::string asked = options.container;
    if (asked.empty() && pod.meta.key.name == failed.pod) asked = failed.container;
    if (asked.empty()) asked = default_container(pod);
    for (const std::string& name : containers_of(pod.json)) {
      if (!options.all_containers && name != asked) continue;
      has_container = true;
      if (has_started(pod.json, name)) sources.emplace_back(pod.meta.key.name, name);
    }
    if (!options.all_pods && !sources.empty()) break;
  }
  if (has_container) return sources;
  return invalid("pod/{} has no container \"{}\"; it has {}", pods.front().meta.key.name,
                 options.container, join(containers_of(pods.front().json), ", "));
}

std::optional<WallTime> LogPosition::resume() {
  head_.clear();
  has_head_ = false;
  is_catching_up_ = latest_.has_value();
  bytes_to_skip_ = bytes_at_latest_;
  return latest_ ? std::optional(latest_->first) : std::nullopt;
}

void LogPosition::begin_line(std::string_view text) {
  constexpr size_t kDigits = 9;
  const std::optional<WallTime> seconds =
      text.ends_with(' ') ? parse_time(text.substr(0, text.size() - 1)) : std::nullopt;
  has_stamp_ = seconds.has_value();
  is_at_latest_ = false;
  // The kubelet's own complaints have none.
  if (!has_stamp_) return;
  const std::string_view fraction = text.contains('.') ? text.substr(text.find('.') + 1) : "";
  Stamp stamp{*seconds, fraction.substr(0, fraction.find_first_not_of("0123456789"))};
  stamp.second.resize(kDigits, '0');
  if (stamp > latest_) {
    latest_ = stamp;
    bytes_at_latest_ = bytes_to_skip_ = 0;
    is_catching_up_ = false;
  }
  is_at_latest_ = stamp == latest_;
}

std::string LogPosition::feed(std::string_view piece, bool keeps_timestamps) {
  constexpr size_t kLongestStamp = 40;
  std::string fresh;
  const auto take = [&](std::string_view bytes, bool is_shown) {
    if (is_catching_up_ && !is_at_latest_) return;
    const size_t skipped = is_at_latest_ ? std::min(bytes_to_skip_, bytes.size()) : 0;
    bytes_to_skip_ -= skipped;
    if (is_at_latest_) bytes_at_latest_ += bytes.size() - skipped;
    if (is_shown) fresh += bytes.substr(skipped);
  };
  while (!piece.empty()) {
    const size_t end = has_head_ ? piece.find('\n') : piece.find_first_of(" \n");
    const std::string_view part = piece.substr(0, end == std::string_view::npos ? end : end + 1);
    piece.remove_prefix(part.size());
    if (has_head_) {
      take(part, true);
    } else if (head_ += part; end != std::string_view::npos || head_.size() > kLongestStamp) {
      begin_line(head_);
      take(std::exchange(head_, {}), keeps_timestamps || !has_stamp_);
      has_head_ = true;
    }
    if (part.ends_with('\n')) has_head_ = false;
  }
  return fresh;
}

std::string LogFilter::make_safe(std::string_view piece) {
  std::string safe;
  for (const char byte : piece) {
    const bool ends_colour = byte == 'm' && is_colour_so_far(sequence_);
    sequence_ += byte;
    // The control characters above 127 begin with that byte in UTF-8.
    if (sequence_ == "\x1b" || sequence_ == "\xc2" || is_colour_so_far(sequence_)) continue;
    const bool is_text = sequence_.size() == 1 && (static_cast<unsigned char>(byte) > 127 ||
                                                   std::string_view("\n\r\t").contains(byte));
    safe += ends_colour || is_text ? sequence_ : printable(sequence_);
    sequence_.clear();
  }
  return safe;
}

std::string LogFilter::feed(std::string_view piece) {
  std::string text = output_ == Output::Terminal ? make_safe(piece) : std::string(piece);
  if (prefix_.empty()) return text;
  std::string lines;
  for (const char byte : text) {
    if (byte != '\n') line_ += byte;
    if (byte == '\n' || line_.size() >= kLongestLine)
      lines += prefix_ + std::exchange(line_, {}) + "\n";
  }
  return lines;
}

std::string LogFilter::finish() {
  const std::string rest = std::exchange(line_, {}) + printable(std::exchange(sequence_, {}));
  return prefix_.empty() || rest.empty() ? rest : prefix_ + rest + "\n";
}

}  // namespace kferry::kubectl
