// An admission webhook that the test serves, to refuse, rewrite or hold writes in its namespace.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "e2e/harness/checks.h"
#include "e2e/harness/test_cluster.h"

namespace kferry::serve {
class HttpServer;
}

namespace kferry::e2e {

class TestWebhook {
 public:
  // Maps an AdmissionReview's request to its response. Without one, it is asked again shortly.
  using Reviewer = std::function<std::optional<Json>(const Json& request)>;

  // The first are the kferry daemons and the hub's account.
  enum class Writers { Kferry, All };

  // Returns once it is in force. It sees writes to Jobs, Pods and Workloads. The namespace must
  // exist.
  TestWebhook(TestCluster& cluster, Reviewer reviewer, Writers writers = Writers::Kferry);
  ~TestWebhook();
  TestWebhook(const TestWebhook&) = delete;
  TestWebhook& operator=(const TestWebhook&) = delete;

  static Json allow();
  // The client gets this HTTP status.
  static Json deny(int code, std::string_view message);
  // Makes one JSON Patch operation, which is YAML.
  static Json change(std::string_view operation);
  // Changes the image of a Job's or a Pod's first container.
  static Json set_image(const Json& request, std::string_view image);

 private:
  std::optional<Json> review(const Json& request);

  Reviewer reviewer_;
  bool in_force_ = false;
  std::unique_ptr<serve::HttpServer> server_;
};

// Checks of a review's request. `operation` is CREATE, UPDATE or DELETE.
Check writes(std::string_view operation, const Kind& kind);
// The check holds for the object that is written, and did not for the one that is stored.
Check makes(const Check& check);

}  // namespace kferry::e2e
