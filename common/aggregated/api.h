// What one group of the aggregated API implements, and what it is given for that.
#pragma once

#include <stdexcept>

#include "common/kube/client/await.h"
#include "common/serve/http_server.h"

namespace kferry::aggregated {

using kube::Task;

// Ends a request with a Status. It is thrown, since TRY cannot leave a coroutine.
struct Refusal : std::runtime_error {
  Refusal(unsigned its_code, const std::string& message) : runtime_error(message), code(its_code) {}

  unsigned code;
};

struct User {
  std::string name;
  std::string uid;
  std::vector<std::string> groups;
  Json extra;

  bool operator==(const User&) const = default;
};

// As in a SubjectAccessReview.
struct Attributes {
  std::string verb;
  std::string group;
  std::string resource;
  std::string subresource;
  std::string ns;
  std::string name;
};

struct Call {
  // Refuses unless the API server says that the user may.
  Task<> authorize(Attributes attributes) const;

  const serve::HttpRequest& http;
  User user;
  std::vector<std::string> path;  // What follows the version.
  kube::Connection& connection;
  kube::Client& cluster;  // The daemon's own, with its rights.
};

struct Resource {
  std::string_view name;  // With its subresource.
  bool namespaced = false;
  std::string_view kind;
  std::vector<std::string> verbs;
};

// The document that discovery gives for one version of a group.
Json resource_list(std::string_view api_version, std::span<const Resource> resources);

class Group {
 public:
  virtual ~Group() = default;

  virtual std::string_view api_version() const = 0;
  virtual std::vector<Resource> resources() const = 0;
  // Null if it has written its own answer to the connection.
  virtual Task<Json> serve(const Call* call) = 0;
};

[[noreturn]] void refuse_unknown_path();

}  // namespace kferry::aggregated
