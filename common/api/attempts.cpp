#include "common/api/attempts.h"

#include "common/api/names.h"
#include "common/api/stored_data.h"
#include "common/base/text.h"

namespace kferry {
namespace {

constexpr size_t kAttemptsShown = 10;

Meter decode_meter(const Json& json, WallTime start) {
  Meter meter{json["queue"].str(), json["clusterQueue"].str(),
              parse_time(json["since"].str()).value_or(start)};
  for (const Json& each : json["rates"].items())
    meter.rates[{each.item(0).str(), each.item(1).str()}] = each.item(2).number();
  for (const Json& each : json["earlier"].items())
    meter.earlier[{each.item(0).str(), each.item(1).str(), each.item(2).str()}] =
        each.item(3).number();
  return meter;
}

Json encode_meter(const Meter& meter, WallTime start) {
  Json json = Json::object({{"queue", meter.queue}, {"clusterQueue", meter.cluster_queue}});
  if (meter.since != start) json.edit("since") = format_time(meter.since);
  for (const auto& [key, rate] : meter.rates)
    json.edit("rates").push(Json::array({key.first, key.second, rate}));
  for (const auto& [key, seconds] : meter.earlier)
    json.edit("earlier").push(Json::array({key[0], key[1], key[2], seconds}));
  return json;
}

Attempt decode_attempt(const Json& json) {
  Attempt attempt{json["number"].integer(),
                  json["cluster"].str(),
                  parse_time(json["start"].str()).value_or(WallTime()),
                  parse_time(json["end"].str()),
                  enum_named<Attempt::Outcome>(json["outcome"]),
                  json["reason"].str()};
  if (json["meter"].is_object()) attempt.meter = decode_meter(json["meter"], attempt.start);
  return attempt;
}

}  // namespace

std::string day_of(WallTime time) { return format_time(time).substr(0, 10); }

bool is_metered_in_gib(std::string_view resource) {
  return resource == "memory" || resource == "ephemeral-storage" ||
         resource.starts_with("hugepages-");
}

Meter::Seconds Meter::until(WallTime end) const {
  Seconds all = earlier;
  // A time that was edited by hand must not make it run through the ages.
  for (WallTime from = std::max(since, end - std::chrono::days(3660)); from < end;) {
    const WallTime to =
        std::min<WallTime>(std::chrono::floor<std::chrono::days>(from) + std::chrono::days(1), end);
    const std::string day = day_of(from);
    for (const auto& [key, rate] : rates)
      all[{day, key.first, key.second}] += rate * std::chrono::duration<double>(to - from).count();
    from = to;
  }
  return all;
}

std::string Attempt::id(const Meta& workload) const {
  return sha1_hex(fmt::format("{}/{}/{}", workload.uid, number, format_time(start))).substr(0, 16);
}

Json Attempt::encode() const {
  Json json = Json::object({{"number", number},
                            {"cluster", cluster},
                            {"start", format_time(start)},
                            {"outcome", name_of(outcome)}});
  if (end) json.edit("end") = format_time(*end);
  json.set_nonempty("reason", reason);
  return json;
}

Attempts Attempts::of(const Conditions& conditions) {
  const Condition* record = conditions.find(condition::kAttempts);
  if (record == nullptr) return {};
  // Several listeners in a row ask for the two versions of a change.
  thread_local std::array<std::pair<std::string, Attempts>, 2> recent;
  if (recent[0].first != record->message) std::swap(recent[0], recent[1]);
  if (recent[0].first != record->message) {
    const Json data = parse_versioned(record->message);
    recent[0] = {record->message,
                 {data["attempts"].map_items(decode_attempt), data["hadFinalizer"].flag()}};
  }
  return recent[0].second;
}

Attempts Attempts::of(const Workload& workload) {
  Attempts attempts = of(workload.status.conditions);
  if (!attempts.had_finalizer || workload.meta.has_finalizer(finalizer::kInUse)) return attempts;
  for (Attempt& each : attempts.all) {
    if (each.end) each.meter.reset();
  }
  return attempts;
}

void Attempts::store(Conditions& conditions, WallTime now) const {
  Json data = new_versioned();
  if (had_finalizer) data.edit("hadFinalizer") = true;
  for (size_t i = 0; i < all.size(); ++i) {
    const Attempt& each = all[i];
    if (!each.meter && i + kAttemptsShown < all.size()) continue;
    Json json = each.encode();
    if (each.meter) json.edit("meter") = encode_meter(*each.meter, each.start);
    data.edit("attempts").push(std::move(json));
  }
  std::string text = data.dump();
  // Only if the totals cannot be written for long. The leader still has these in its memory.
  for (Json::Array& kept = data.edit("attempts").edit_items();
       text.size() > Conditions::kMaxDataBytes && kept.size() > 1; text = data.dump())
    kept.erase(kept.begin());
  conditions.set_data(condition::kAttempts, text, now);
}

std::vector<Attempt> timeline_of(const WorkloadStatus& status) {
  std::vector<Attempt> all = Attempts::of(status.conditions).all;
  if (all.size() > kAttemptsShown) all.erase(all.begin(), all.end() - kAttemptsShown);
  return all;
}

std::optional<Attempt> attempt_ended(const Workload* before, const Workload* after, WallTime now) {
  const auto record_of = [](const Workload* workload) {
    return workload != nullptr ? workload->status.conditions.find(condition::kAttempts) : nullptr;
  };
  const Condition* old = record_of(before);
  const Condition* next = record_of(after);
  if (old == nullptr || (next != nullptr && next->message == old->message)) return {};
  Attempts had = Attempts::of(before->status.conditions);
  Attempt* running = had.running();
  if (running == nullptr || !running->meter) return {};
  if (after != nullptr && after->meta.uid == before->meta.uid) {
    Attempts has = Attempts::of(after->status.conditions);
    for (Attempt& each : has.all) {
      if (each.number == running->number && each.end && each.meter) return std::move(each);
    }
    return {};
  }
  // It had no finalizer, or somebody has taken that away.
  running->end = whole_seconds(now);
  running->outcome = Attempt::Outcome::Failed;
  running->reason = "Deleted";
  return *running;
}

}  // namespace kferry
