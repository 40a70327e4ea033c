// Keeps the Secret, the serving certificate, and the caBundles of the webhook and the APIServices
// in agreement.
#pragma once

#include <set>

#include "common/api/federation.h"
#include "common/api/queues.h"
#include "common/kube/controller/cache.h"
#include "common/kube/controller/reconciler.h"
#include "common/serve/certificates.h"
#include "common/serve/http_server.h"

namespace kferry::serve {

// Who fills in the Secret: the daemon, or another party such as cert-manager.
enum class Issuer { Self, Other };

// The Secret is written first, so that a replica which loses the race adopts the winner's keys.
// An empty plan means that the three agree once the server has the Secret's certificate.
Result<Plan> decide_cert_rotation(const Secret& secret, const Document& webhook_config,
                                  Issuer issuer, WallTime now,
                                  std::span<const Document* const> api_services = {});

class CertRotator {
 public:
  // `name` is that of the MutatingWebhookConfiguration and of the chart. The chart makes both
  // objects; we only fill them in.
  CertRotator(kube::Cluster& cluster, Key secret, Issuer issuer, std::string name,
              std::vector<HttpServer*> servers);

  // Empty once API servers can call the webhook.
  const std::string& problem() const { return problem_; }

 private:
  Plan decide();
  Result<Plan> try_to_decide();
  std::vector<Action> update_api_services(const Secret& secret);

  kube::Cluster& cluster_;
  Key secret_key_;
  Issuer issuer_;
  std::string name_;
  std::vector<HttpServer*> servers_;
  kube::Cache<Secret> secrets_;
  kube::Cache<Document> webhook_configs_;
  kube::Cache<Document> api_services_;
  kube::Reconciler reconciler_;
  std::set<std::string> announced_;
  std::string served_;
  std::string problem_ = "the webhook's certificate is not in place yet";
};

}  // namespace kferry::serve
