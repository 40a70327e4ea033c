#include "common/kube/controller/reflector.h"

#include "common/kube/credentials/url.h"
#include "common/kube/loop/log.h"

namespace kferry::kube {
namespace {

std::string explain(const Kind& kind, const Error& error) {
  if (error.kind == Failure::NotFound && kind.group.contains('.')) {
    const bool is_ours = kind.group == kinds::kKueue || kind.group == kinds::kDispatchPolicy.group;
    return fmt::format("the CustomResourceDefinition {}.{} with version {} is missing{}",
                       kind.plural, kind.group, kind.version,
                       is_ours ? "; install the chart kferry-crds" : "");
  }
  return fmt::format("cannot watch {}: {}", kind.plural, error.message);
}

}  // namespace

std::string Scope::path() const {
  std::string text = path_of(*kind, {.ns = ns}) + "?allowWatchBookmarks=true";
  if (!label.empty()) {
    text += "&labelSelector=" + url_escape(label_value.empty() ? label : label + "=" + label_value);
  }
  const std::string fields = name.empty() ? field_selector : "metadata.name=" + name;
  if (!fields.empty()) text += "&fieldSelector=" + url_escape(fields);
  return text;
}

bool Scope::holds(const Json& object) const {
  const Key key = key_of(object);
  if ((!ns.empty() && key.ns != ns) || (!name.empty() && key.name != name)) return false;
  const Json& value = object.at("metadata.labels")[label];
  return label.empty() || (label_value.empty() ? value.is_string() : value.str() == label_value);
}

Reflector::Reflector(Client& client, Scope scope, Store& store,
                     std::function<void()> on_state_change)
    : client_(client),
      store_(store),
      scope_(std::move(scope)),
      on_state_change_(std::move(on_state_change)) {
  start();
}

void Reflector::start() {
  giving_up_.reset();
  failures_ = 0;
  step_ = client_.loop().after({}, [this] { list(); });
}

void Reflector::list() {
  can_resume_ = false;
  awaited_.clear();
  giving_up_.reset();
  list_began_ = now();
  store_.begin_list();
  request_page("");
}

void Reflector::request_page(const std::string& next) {
  Request request{.path = fmt::format("{}&limit={}", scope_.path(), kPageSize),
                  .decoder = store_.decoder()};
  if (!next.empty()) request.path += "&continue=" + url_escape(next);
  step_ = client_.call(std::move(request), [this](const Result<Json>& page) {
    if (!page) {
      retry(page.error());
    } else if (version_of(*page) == 0) {
      // Taking some other document for an empty list would look like a mass deletion.
      retry({Failure::Invalid, "the answer is not a Kubernetes list"});
    } else {
      take_page(*page);
    }
  });
}

void Reflector::take_page(const Json& page) {
  for (const Json& item : page["items"].items()) store_.add_listed(item);
  if (const std::string& next = page.at("metadata.continue").str(); !next.empty()) {
    request_page(next);
    return;
  }
  store_.end_list(version_of(page));
  can_resume_ = true;
  if (!scope_.list_only) watch();
}

void Reflector::watch() {
  const uint64_t from = store_.version();
  step_ = client_.watch(
      fmt::format("{}&resourceVersion={}", scope_.path(), from), kWatchLifetime,
      {.on_open = [this] { set_state(true, ""); },
       .on_event = std::bind_front(&Store::take_event, &store_),
       .on_end = [this, from, began = now()](const auto& end) { on_watch_end(end, from, began); },
       .decoder = store_.decoder()},
      scope_.pool);
}

void Reflector::on_watch_end(const Result<void>& outcome, uint64_t from, SteadyTime began) {
  if (!outcome) {
    retry(outcome.error());
  } else if (!awaited_.empty() || !can_resume_) {
    list();
  } else if (store_.version() == from && now() - began < 1s) {
    // A server that ends every watch at once must not make this spin.
    step_ = client_.loop().after(1s, [this] { watch(); });
  } else {
    watch();
  }
}

void Reflector::resume() {
  const Store::Mark& last = store_.last_watched();
  // A store without any write is empty, and its list costs no more than a watch.
  if (!can_resume_ || last.version < 2) return list();
  list_began_ = now();
  awaited_ = {store_.last_known()};
  if (awaited_.back() != last) awaited_.push_back(last);
  has_repeated_one_ = false;
  const auto on_open = [this] {
    giving_up_ = client_.loop().after(kRepeatDeadline, [this] { list(); });
  };
  step_ = client_.watch(
      fmt::format("{}&resourceVersion={}", scope_.path(), last.version - 1), kWatchLifetime,
      {.on_open = on_open,
       .on_event = std::bind_front(&Reflector::take_resumed, this),
       .on_end = [this, from = store_.version(),
                  began = now()](const auto& end) { on_watch_end(end, from, began); },
       .decoder = store_.decoder()},
      scope_.pool);
}

void Reflector::take_resumed(std::string_view type, const Json& object) {
  if (!can_resume_) return;
  if (type == "BOOKMARK" && awaited_.empty()) return store_.take_event(type, object);
  const Store::Mark mark = Store::Mark::of(object);
  const bool is_awaited = !awaited_.empty() && type != "BOOKMARK" && mark == awaited_.back();
  // Any other that the store should have seen is of another history, or of an object that had gone
  // by the time of the list.
  const bool is_later = has_repeated_one_ && mark.version > store_.version() &&
                        (awaited_.empty() || mark.version < awaited_.back().version);
  if (!is_awaited && !is_later) {
    can_resume_ = false;
    giving_up_ = client_.loop().after({}, [this] { list(); });
    return;
  }
  store_.take_event(type, object);
  if (!is_awaited) return;
  has_repeated_one_ = true;
  awaited_.pop_back();
  if (!awaited_.empty()) return;
  giving_up_.reset();
  set_state(true, "");
}

void Reflector::retry(const Error& error) {
  // A watch that held for a while was a success, however it ended.
  failures_ = live_ && now() - list_began_ > 10s ? 1 : failures_ + 1;
  // A quiet kind gets no bookmarks, so its version expires in the ordinary course of things.
  if (error.kind == Failure::Expired && (failures_ == 1 || !awaited_.empty())) {
    list();
    return;
  }
  // A server that opens a resumed watch only to fail it may be refusing the version.
  can_resume_ = can_resume_ &&
                (error.kind == Failure::Unavailable || error.kind == Failure::OutcomeUnknown) &&
                (awaited_.empty() || !giving_up_);
  giving_up_.reset();
  report(error);
  // Each namespace of each worker has a reflector for every kind, and most have no CRD there.
  if (scope_.optional && scope_.by_namespace && live_ && list_error_ && !is_needed_) {
    step_ = client_.loop().after(kWatchLifetime, [this] { list(); });
    return;
  }
  const Duration pause =
      std::max(backoff(kFirstRetry, kLongestRetry, failures_), error.retry_after);
  step_ = client_.loop().after(std::min(pause, kLongestRetry), [this] { resume(); });
}

void Reflector::report(const Error& error) {
  const bool counts_as_empty =
      (scope_.optional && error.kind == Failure::NotFound) ||
      (scope_.may_be_forbidden && error.kind == Failure::Rejected && store_.items().empty());
  last_error_ = error;
  if (counts_as_empty) {
    list_error_ = error;
    list_error_at_ = client_.loop().now().wall;
    store_.begin_list();
    store_.end_list(0);
  }
  set_state(counts_as_empty, explain(*scope_.kind, error));
}

bool Reflector::confirm_list_error(WallTime time) {
  const bool was_needed = std::exchange(is_needed_, true);
  if (!list_error_ || (was_needed && list_error_at_ >= time)) return list_error_.has_value();
  if (!std::exchange(confirming_, true)) start();
  return false;
}

void Reflector::set_state(bool live, std::string problem) {
  if (!std::exchange(confirming_, false) && live == live_ && problem == problem_) return;
  if (live && !problem.empty() && problem != problem_ && (is_needed_ || !scope_.optional))
    log::warn("{}", problem);
  if (problem.empty()) list_error_.reset();
  live_ = live;
  synced_ = synced_ || live;
  problem_ = std::move(problem);
  on_state_change_();
}

}  // namespace kferry::kube
