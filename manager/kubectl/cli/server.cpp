#include "manager/kubectl/cli/server.h"

#include "common/base/text.h"
#include "common/kube/credentials/url.h"

namespace kferry::kubectl {
namespace {

// Changes come in bursts, and each one that is reported costs a pass over all objects.
constexpr Duration kGatherChanges = 100ms;

}  // namespace

struct Server::Informer final : kube::Pending {
  explicit Informer(kube::Store::Hooks hooks) : store(std::move(hooks)) {}
  bool has_listed() const { return store.version() != 0; }

  kube::Store store;
  std::optional<kube::Reflector> reflector;
};

Server::Server(kube::Loop& loop, kube::Credentials credentials, std::string name, Duration timeout)
    : credentials_(std::move(credentials)),
      client_(loop, credentials_),
      name_(std::move(name)),
      timeout_(timeout) {}

Error Server::no_answer() const {
  return {Failure::OutcomeUnknown, "no answer within " + format_duration(timeout_)};
}

Error Server::failed(std::string_view doing, Error error) const {
  return within(fmt::format("cannot {} on {}", doing, name_), std::move(error)).error();
}

std::vector<Result<Json>> Server::call_all(std::vector<kube::Request> requests,
                                           std::string_view doing) {
  std::vector<Result<Json>> answers(requests.size(), std::unexpected(no_answer()));
  std::vector<kube::Handle> calls;
  calls.reserve(requests.size());
  size_t left = requests.size();
  for (size_t i = 0; i < requests.size(); ++i) {
    calls.push_back(client_.call(std::move(requests[i]), [&, i](Result<Json> answer) {
      answers[i] = std::move(answer);
      --left;
    }));
  }
  run_until(client_.loop(), [&] { return left == 0; }, timeout_);
  for (Result<Json>& answer : answers) {
    if (!answer) answer.error() = failed(doing, answer.error());
  }
  return answers;
}

Result<Json> Server::call(kube::Request request, std::string_view doing) {
  return std::move(call_all({std::move(request)}, doing).front());
}

Result<Json> Server::call_briefly(kube::Request request, Duration limit) {
  const Duration usual = std::exchange(timeout_, std::min(timeout_, limit));
  Result<Json> answer = call(std::move(request), "call");
  timeout_ = usual;
  return answer;
}

Result<Json> Server::find(const Kind& kind, const Key& key) {
  Result<Json> object =
      call({.path = kube::path_of(kind, key)}, fmt::format("get {} {}", kind.name, key.text()));
  return !object && object.error().kind == Failure::NotFound ? Json() : std::move(object);
}

Result<const Kind*> Server::find_kind(const std::string& api_version, std::string_view name) {
  const size_t slash = api_version.find('/');
  const bool is_core = slash == std::string::npos;
  // An owner reference may say anything.
  if (!is_dns_label(api_version.substr(slash + 1)) || !is_dns_name(api_version.substr(0, slash)))
    return nullptr;
  if (!discovered_.contains(api_version)) {
    const Result<Json> served =
        call({.path = (is_core ? "/api/" : "/apis/") + api_version}, "discover " + api_version);
    if (!served && served.error().kind != Failure::NotFound) return std::unexpected(served.error());
    discovered_[api_version] = served.value_or(Json());
  }
  const auto& [stored, served] = *discovered_.find(api_version);
  for (const Json& resource : served["resources"].items()) {
    if (resource["kind"].str() != name || !is_dns_label(resource["name"].str())) continue;
    const std::string_view text = stored;
    const Kind kind{text.substr(0, is_core ? 0 : slash), text.substr(slash + 1),
                    resource["kind"].str(), resource["name"].str()};
    return &kinds_.try_emplace(fmt::format("{}/{}", text, name), kind).first->second;
  }
  return nullptr;
}

Result<kube::Handle> Server::sync(kube::Scope scope, Watch watch, kube::Store::Hooks hooks) {
  auto informer = std::make_unique<Informer>(std::move(hooks));
  const Kind& kind = *scope.kind;
  // A reflector would try again, but somebody is waiting for a command.
  const auto on_state_change = [this, &kind, &it = *informer] {
    broken_.erase(&it);
    const std::optional<Error>& error = it.reflector->last_error();
    if (error && it.has_listed() && !it.reflector->live())
      broken_[&it] = failed(fmt::format("watch {}", kind.plural), *error);
  };
  scope.list_only = watch == Watch::No;
  const std::optional<Error>& error =
      informer->reflector.emplace(client_, scope, informer->store, on_state_change).last_error();
  const std::string doing = fmt::format("list {}", kind.plural);
  while (!informer->has_listed() && !error) {
    // The time-out is for each page.
    const size_t before = decoded_;
    const auto has_answered = [&] { return informer->has_listed() || error || decoded_ > before; };
    if (!run_until(client_.loop(), has_answered, timeout_))
      return std::unexpected(failed(doing, no_answer()));
  }
  if (informer->has_listed()) return informer;
  if (error->kind != Failure::NotFound) return std::unexpected(failed(doing, *error));
  const char* advice =
      kind.group == kinds::kKueue ? "; check the context, or install the chart kferry-crds" : "";
  return std::unexpected(Error{
      Failure::NotFound,
      fmt::format("{} does not serve {} in {}{}", name_, kind.plural, kind.api_version(), advice)});
}

Result<bool> Server::await_change(Duration limit) {
  if (run_until(client_.loop(), [&] { return changed_ || !broken_.empty(); }, limit))
    pause(client_.loop(), kGatherChanges);
  if (!broken_.empty()) return std::unexpected(broken_.begin()->second);
  return std::exchange(changed_, false);
}

bool run_until(kube::Loop& loop, const std::function<bool()>& done, Duration limit) {
  bool expired = false;
  const kube::Handle timer = loop.after(limit, [&] { expired = true; });
  loop.run_until([&] { return expired || done(); });
  return done();
}

void pause(kube::Loop& loop, Duration time) {
  run_until(loop, [] { return false; }, time);
}

}  // namespace kferry::kubectl
