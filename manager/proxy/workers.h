// Clients for the workers, apart from those of dispatch. They are made when a caller needs one, and
// so on any replica.
#pragma once

#include "common/aggregated/api.h"
#include "common/config/config.h"

namespace kferry::proxy {

using aggregated::Refusal;
using kube::Task;

struct Worker {
  // Null if there is no such thing. Any other failure is a refusal that names the worker.
  Task<Json> get(std::string path);
  // The items, of all pages, for which `wanted` holds. The path must have a query.
  Task<Json::Array> list(std::string path, std::function<bool(const Json&)> wanted);
  [[noreturn]] void refuse(const Error& error) const;

  std::string name;
  kube::Credentials credentials;
  kube::Client client;
};

class Workers {
 public:
  Workers(kube::Loop& loop, const Config& config) : loop_(loop), config_(config) {}

  Task<std::shared_ptr<Worker>> connect(kube::Client* hub, std::string name);

 private:
  struct Entry {
    std::shared_ptr<Worker> worker;
    SteadyTime read_at;
    kube::Handle expiry;
  };

  kube::Loop& loop_;
  const Config& config_;
  std::map<std::string, Entry> entries_;
};

// Null if there is no such object.
Task<Json> read_on_hub(kube::Client* hub, const Kind* kind, Key key);

}  // namespace kferry::proxy
