#include "common/api/dispatch_state.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/api/stored_data.h"

namespace kferry {
namespace {

constexpr size_t kLongestStateMessage = 1200;
constexpr size_t kLongestVerdictMessage = 600;
// With 100 workers, this leaves each 120 bytes, and their names and reasons have the rest.
constexpr size_t kBytesForVerdictMessages = 12'000;

Verdict decode_verdict(const Json& json) {
  return {json["cluster"].str(), enum_named<Answer>(json["answer"]),
          enum_named<RejectionReason>(json["reason"]), json["message"].str()};
}

Json encode_verdict(const Verdict& verdict) {
  Json json = Json::object({{"cluster", verdict.cluster}, {"answer", name_of(verdict.answer)}});
  if (verdict.answer == Answer::Rejected) json.edit("reason") = name_of(verdict.reason);
  json.set_nonempty("message", verdict.message);
  return json;
}

RejectionHistory decode_history(const Json& json) {
  RejectionHistory history{.at = parse_time(json["at"].str()),
                           .inputs = json["inputs"].strings(),
                           .is_lasting = json["isLasting"].flag(),
                           .in_all_flavors = json["inAllFlavors"].flag()};
  for (const auto& [pod_set, flavors] : json["flavors"].members()) {
    for (const Json& flavor : flavors.items()) history.flavors[pod_set].insert(flavor.str());
  }
  return history;
}

Json encode_history(const RejectionHistory& history) {
  Json json = Json::object();
  for (const auto& [pod_set, flavors] : history.flavors) {
    for (const std::string& flavor : flavors) json.edit("flavors").edit(pod_set).push(flavor);
  }
  if (history.at) json.edit("at") = format_time(*history.at);
  json.set_nonempty("inputs", Json::of(history.inputs));
  if (history.is_lasting) json.edit("isLasting") = true;
  if (history.in_all_flavors) json.edit("inAllFlavors") = true;
  return json;
}

}  // namespace

void DispatchState::enter(DispatchPhase new_phase, DispatchCause new_cause,
                          std::string_view new_message, std::vector<Verdict> new_verdicts) {
  phase = new_phase;
  cause = new_cause;
  message = bounded(new_message, kLongestStateMessage);
  verdicts = std::move(new_verdicts);
  hub_verdict.reset();
  if (phase != DispatchPhase::Offered) {
    preemptor.clear();
    early_offer.clear();
  }
  if (preemptor.empty()) provisions_since.reset();
  for (Verdict& verdict : verdicts) {
    const size_t share =
        std::min(kBytesForVerdictMessages / verdicts.size(), kLongestVerdictMessage);
    verdict.message = bounded(printable(verdict.message), share);
  }
}

void DispatchState::set_hub_verdict(Verdict verdict) {
  verdict.cluster = kHubName;
  verdict.message = bounded(printable(verdict.message), kLongestVerdictMessage);
  hub_verdict = std::move(verdict);
}

std::string_view DispatchState::reason() const {
  using enum DispatchPhase;
  switch (phase) {
    case None:
      return "";
    case Pending:
      return cause == DispatchCause::GivenUp ? "WorkerLost" : "Waiting";
    case Offered:
      return "Waiting";
    case Placed:
    case Stopping:
      return "OnWorker";
    case Lost:
      return "WorkerLost";
    case Rejected:
      return "Rejected";
    case OnHub:
      return "OnHub";
  }
  return "";
}

std::string DispatchState::detail() const {
  std::vector<std::string> parts{message, describe(verdicts)};
  if (hub_verdict) parts.push_back("this " + describe({&*hub_verdict, 1}));
  std::erase(parts, "");
  return join(parts, "; ");
}

std::string DispatchState::sentence() const {
  const std::string head =
      fmt::format("Attempt {}{}{}", attempt, cluster.empty() ? "" : " on ", cluster);
  const std::string rest = detail();
  if (!preemptor.empty())
    return fmt::format("{}: {} on {}; {}", head,
                       provisions_since ? "requesting nodes" : "preempting", preemptor, rest);
  return rest.empty() ? head : fmt::format("{}: {}", head, rest);
}

DispatchState DispatchState::decode(std::string_view text) {
  const Json data = parse_versioned(text);
  DispatchState state{.phase = enum_named<DispatchPhase>(data["phase"]),
                      .cause = enum_named<DispatchCause>(data["cause"]),
                      .message = data["message"].str(),
                      .attempt = data["attempt"].integer(),
                      .cluster = data["cluster"].str(),
                      .server = data["server"].str(),
                      .preemptor = data["preemptor"].str(),
                      .provisions_since = parse_time(data["provisionsSince"].str()),
                      .early_offer = data["earlyOffer"].str(),
                      .verdicts = data["verdicts"].map_items(decode_verdict),
                      .rejection = decode_history(data["rejection"]),
                      .ran_on = data["ranOn"].str(),
                      .copy = data["copy"].str()};
  if (const int64_t seconds = data["fenceSeconds"].integer(); seconds > 0 && seconds <= INT32_MAX)
    state.fence_after = std::chrono::seconds(seconds);
  if (data["hubVerdict"].is_object()) state.hub_verdict = decode_verdict(data["hubVerdict"]);
  return state;
}

std::string DispatchState::encode() const {
  Json data = new_versioned();
  if (phase != DispatchPhase::None) data.edit("phase") = name_of(phase);
  if (cause != DispatchCause::None) data.edit("cause") = name_of(cause);
  data.set_nonempty("message", message);
  data.edit("attempt") = attempt;
  data.set_nonempty("cluster", cluster);
  data.set_nonempty("copy", copy);
  data.set_nonempty("server", server);
  if (fence_after) data.edit("fenceSeconds") = static_cast<int64_t>(*fence_after / 1s);
  data.set_nonempty("preemptor", preemptor);
  if (provisions_since) data.edit("provisionsSince") = format_time(*provisions_since);
  data.set_nonempty("earlyOffer", early_offer);
  for (const Verdict& each : verdicts) data.edit("verdicts").push(encode_verdict(each));
  if (hub_verdict) data.edit("hubVerdict") = encode_verdict(*hub_verdict);
  data.set_nonempty("rejection", encode_history(rejection));
  data.set_nonempty("ranOn", ran_on);
  std::string text = data.dump();
  if (text.size() <= Conditions::kMaxDataBytes) return text;
  // Very long names, or messages full of quotes. Cut JSON would lose the cluster too.
  for (Json& each : data.edit("verdicts").edit_items()) each.erase("message");
  while ((text = data.dump()).size() > Conditions::kMaxDataBytes && !data["verdicts"].empty())
    data.edit("verdicts").edit_items().pop_back();
  return text;
}

}  // namespace kferry
