// An API server in memory that forgets. FakeServer keeps every version for tests to look at, which
// a million Jobs would not allow; this answers in its format, and keeps only the last second.
#pragma once

#include "common/kube/testing/fake_server.h"

namespace kferry::bench {

class Server {
 public:
  using Target = testing::FakeServer::Target;
  // Takes a watch's lines, and says whether it wants more.
  using Watcher = std::function<bool(std::string_view lines)>;

  explicit Server(const kube::Clock& clock) : clock_(clock) {}

  kube::Response handle(const kube::Request& request);
  void watch(const std::string& path, Watcher watcher);
  size_t count(const Kind& kind) { return collections_[std::string(kind.plural)].objects.size(); }

  // May change an object that is being created. False if its webhook does not answer.
  std::function<bool(Json&)> admit;
  // Null stands for no object. It must not write.
  std::function<void(const Json& before, const Json& after)> on_change;

  // For how long a change can still be watched.
  Duration history = 1s;

 private:
  using Version = std::shared_ptr<const testing::FakeServer::Version>;

  struct Step {
    Version before;
    Version after;
    uint64_t version = 0;
    SteadyTime time;
  };

  struct Collection {
    std::map<Key, Version> objects;
    std::deque<Step> recent;
    uint64_t forgotten = 0;
    std::vector<std::pair<Target, Watcher>> watches;
  };

  static std::string line_for(const Target& watched, const Step& step);
  kube::Response list(const Collection& collection, const Target& target) const;
  kube::Response create(Collection& collection, Json object);
  kube::Response change(Collection& collection, const Target& target, const kube::Request& request);
  Version store(Collection& collection, const Key& key, Json object);

  const kube::Clock& clock_;
  std::map<std::string, Collection> collections_;
  uint64_t version_ = 1;
};

}  // namespace kferry::bench
