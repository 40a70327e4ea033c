#include "common/kube/controller/cluster.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/kube/loop/log.h"

namespace kferry::kube {
namespace {

std::string place_of(const Kind& kind, std::string_view ns) {
  return std::string(kind.name).append("/").append(ns);
}

}  // namespace

Cluster::Feed::Feed(Cluster& cluster, Scope scope, Store::Hooks hooks)
    : store(std::move(hooks)),
      reflector(cluster.client_, std::move(scope), store, [&cluster] { cluster.state_changed(); }),
      cluster_(cluster),
      is_required_(!reflector.scope().by_namespace) {
  cluster_.feeds_by_scope_.emplace(place_of(*reflector.scope().kind, reflector.scope().ns), this);
  if (is_required_) cluster_.required_.push_back(this);
  cluster_.update_liveness();
}

Cluster::Feed::~Feed() {
  const auto [first, last] =
      cluster_.feeds_by_scope_.equal_range(place_of(*reflector.scope().kind, reflector.scope().ns));
  cluster_.feeds_by_scope_.erase(
      std::find_if(first, last, [this](const auto& each) { return each.second == this; }));
  std::erase(cluster_.required_, this);
  cluster_.update_liveness();
}

void Cluster::Feed::require() {
  if (std::exchange(is_required_, true)) return;
  cluster_.required_.push_back(this);
  cluster_.state_changed();
}

Cluster::Cluster(Loop& loop, Credentials credentials, std::string name, std::string component)
    : client_(loop, std::move(credentials)),
      name_(std::move(name)),
      component_(std::move(component)) {}

bool Cluster::synced() const {
  return !incomplete_ &&
         std::ranges::all_of(required_, [](const Feed* feed) { return feed->reflector.synced(); });
}

bool Cluster::has_live_caches() const {
  return std::ranges::all_of(required_, [](const Feed* feed) { return feed->reflector.live(); });
}

void Cluster::update_liveness() { live_ = !incomplete_ && has_live_caches(); }

void Cluster::set_incomplete(std::optional<std::string> why) {
  if (why == incomplete_) return;
  incomplete_ = std::move(why);
  state_changed();
}

std::string Cluster::problem() const {
  if (incomplete_ && !incomplete_->empty()) return *incomplete_;
  for (const Feed* feed : required_) {
    const Reflector& reflector = feed->reflector;
    if (!reflector.live() && !reflector.problem().empty()) return reflector.problem();
  }
  return "";
}

void Cluster::state_changed() {
  update_liveness();
  notify_ = loop().after({}, [this] {
    // First, since a listener may drop the cache that has the problem.
    for (const auto& listener : listeners_) listener();
    log_problem();
  });
}

// When one cache recovers, the next one's problem comes to light. It dates from that cache's last
// try, and is news only if it outlasts the next.
void Cluster::log_problem() {
  std::set<std::string> all;
  for (const Feed* feed : required_) {
    if (!feed->reflector.live()) all.insert(feed->reflector.problem());
  }
  const std::string current = problem();
  const bool is_old = std::exchange(known_problems_, std::move(all)).contains(current);
  if (std::exchange(shown_problem_, current) == current) return;
  log_later_.reset();
  if (current.empty()) return;
  const auto log_it = [this] { log::error("{}: {}", name_, shown_problem_); };
  if (!is_old) return log_it();
  log_later_ = loop().after(2 * Reflector::kLongestRetry, log_it);
}

std::vector<Cluster::Feed*> Cluster::feeds_for(const Kind& kind, const std::string& ns) const {
  std::vector<Feed*> found;
  const auto collect = [&](std::string_view scope) {
    for (auto [each, last] = feeds_by_scope_.equal_range(place_of(kind, scope)); each != last;
         ++each) {
      if (each->second->reflector.scope().kind == &kind) found.push_back(each->second);
    }
  };
  collect("");
  if (!ns.empty()) collect(ns);
  return found;
}

Handle Cluster::apply(const Action& action, Client::Done done) {
  if (action.verb == Action::Verb::DryRunCreate)
    return client_.call(request_for(action), std::move(done));
  const bool deletes = action.verb == Action::Verb::Delete;
  Request request = request_for(action);
  if (const std::vector<Feed*> feeds = feeds_for(*action.kind, action.key.ns); !feeds.empty())
    request.decoder = feeds.front()->store.decoder();
  return client_.call(std::move(request), [this, deletes, kind = action.kind, key = action.key,
                                           uid = action.body.at("preconditions.uid").str(),
                                           done = std::move(done)](Result<Json> answer) {
    const bool is_object = answer && (*answer)["kind"].str() == kind->name;
    if (deletes && !answer && answer.error().kind == Failure::NotFound) answer = Json();
    for (Feed* feed : feeds_for(*kind, key.ns)) {
      if (is_object && feed->reflector.scope().holds(*answer)) feed->store.take_answer(*answer);
      if (deletes && answer) feed->store.take_deletion(key, uid);
    }
    done(std::move(answer));
  });
}

void Cluster::emit(const Event& event) {
  constexpr size_t kMaxMessageBytes = 1024;
  const std::string time = format_time(now().wall);
  Json subject = Json::object({{"apiVersion", event.kind->api_version()},
                               {"kind", event.kind->name},
                               {"name", event.key.name},
                               {"uid", event.uid}});
  subject.set_nonempty("namespace", event.key.ns);
  Json json = Json::object({{"count", 1},
                            {"firstTimestamp", time},
                            {"involvedObject", std::move(subject)},
                            {"lastTimestamp", time},
                            {"message", printable(bounded(event.message, kMaxMessageBytes))},
                            {"reason", event.reason},
                            {"reportingComponent", component_},
                            {"source", Json::object({{"component", component_}})},
                            {"type", event.type == Event::Type::Normal ? "Normal" : "Warning"}});
  json.edit("metadata") = Json::object(
      {{"generateName", event.key.name.substr(0, event.key.name.find('.')).substr(0, 50) + "-"},
       {"namespace", event.key.ns.empty() ? "default" : event.key.ns}});
  if (events_.size() == kMaxQueuedEvents) events_.pop_front();
  events_.push_back(request_for(create(kinds::kEvent, std::move(json), "emit an Event")));
  if (!event_call_) send_next_event();
}

void Cluster::send_next_event() {
  event_call_.reset();
  if (events_.empty()) return;
  Request request = std::move(events_.front());
  events_.pop_front();
  event_call_ = client_.call(std::move(request), [this](const Result<Json>& answer) {
    if (!answer) log::debug("{}: an Event was lost: {}", name_, answer.error().message);
    send_next_event();
  });
}

}  // namespace kferry::kube
