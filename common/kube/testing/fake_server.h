// An API server in memory, for unit tests: versions, preconditions, finalizers, owners, paged
// lists and watches. It validates nothing and has no controllers.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "common/api/plan.h"
#include "common/kube/transport.h"

namespace kferry::testing {

class FakeServer {
 public:
  explicit FakeServer(const kube::Clock& clock) : clock_(clock) {}

  // What a test does as a user or as one of Kubernetes' controllers.
  Json add(Json object);
  void change(const Kind& kind, const Key& key, std::string_view yaml_patch);
  void remove(const Kind& kind, const Key& key);
  // Null if there is none.
  Json get(const Kind& kind, const Key& key) const;
  std::vector<Json> list(const Kind& kind) const;
  // Watches from before now are answered with 410.
  void compact() { compacted_ = version_; }

  // Asked first. What it returns is the answer, and the request has no effect.
  std::function<std::optional<Result<kube::Response>>(const kube::Request&)> intercept;
  // Called after each request that changed something.
  std::function<void(const kube::Request&)> after_write;
  // Nothing is answered and no event is sent.
  bool silent = false;
  // "METHOD path" of every request that was not a GET, refused or not.
  std::vector<std::string> writes;

  Result<kube::Response> handle(const kube::Request& request);
  // The lines for a watch that has seen everything up to `cursor`, which is moved on.
  std::string events_for(const std::string& path, uint64_t& cursor) const;

  struct Change {
    std::string collection;
    Json before;
    Json after;
    uint64_t version = 0;
  };
  const std::vector<Change>& history() const { return history_; }

 private:
  struct Target;

  kube::Response list_page(const Target& target) const;
  kube::Response create(const std::string& collection, Json object);
  kube::Response patch(const Target& target, Json changes, bool whole);
  kube::Response erase(const Target& target, const Json& options);
  void store(const std::string& collection, const Key& key, Json object);

  const kube::Clock& clock_;
  std::map<std::string, std::map<Key, Json>> objects_;
  std::vector<Change> history_;
  uint64_t version_ = 1;
  uint64_t compacted_ = 0;
};

kube::Response refusal(int code, std::string_view message, std::string_view reason = "");

}  // namespace kferry::testing
