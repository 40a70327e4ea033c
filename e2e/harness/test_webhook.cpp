#include "e2e/harness/test_webhook.h"

#include "common/base/text.h"
#include "common/serve/certificates.h"
#include "common/serve/http_server.h"

namespace kferry::e2e {
namespace {

constexpr std::string_view kRegistration = R"(
name: test.example.com
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: Ignore
timeoutSeconds: 30
matchConditions:
  - name: kferry-or-probe
    expression: request.kind.kind == 'ConfigMap' || request.userInfo.username.contains(':kferry-')
rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}
  - apiGroups: ["", batch, kueue.x-k8s.io]
    apiVersions: ["*"]
    operations: [CREATE, UPDATE, DELETE]
    resources: [pods, pods/status, jobs, jobs/status, workloads, workloads/status])";

}  // namespace

TestWebhook::TestWebhook(TestCluster& cluster, Reviewer reviewer, Writers writers)
    : reviewer_(std::move(reviewer)) {
  const auto answer = [this](const serve::HttpRequest& http) -> std::optional<serve::HttpResponse> {
    const Json request = Json::parse(http.body).value_or(Json())["request"];
    std::optional<Json> response = review(request);
    if (!response) return {};
    response->edit("uid") = request["uid"];
    Json body = yaml("{apiVersion: admission.k8s.io/v1, kind: AdmissionReview}");
    body.edit("response") = std::move(*response);
    return serve::HttpResponse{.body = body.dump(), .content_type = "application/json"};
  };
  const std::vector<std::string> hosts{"127.0.0.1"};
  const serve::Certificates certificates = serve::renew({}, hosts, loop().now().wall).value();
  server_ =
      serve::HttpServer::listen(loop(), {.host = hosts[0]}, serve::HttpServer::Tls::On, answer)
          .value();
  server_->use_certificate(certificates.serving, certificates.serving_key).value();

  Json webhook = yaml(kRegistration);
  if (writers == Writers::All) webhook.erase("matchConditions");
  webhook.edit_at("namespaceSelector.matchLabels").edit("kubernetes.io/metadata.name") =
      test_namespace();
  webhook.edit_at("clientConfig.url") = fmt::format("https://{}:{}/", hosts[0], server_->port());
  webhook.edit_at("clientConfig.caBundle") = base64_encode(certificates.authorities);
  cluster.create(cluster_scoped(kinds::kWebhookConfiguration, "test-webhook")
                     .with("webhooks", Json::Array(1, webhook)));

  // A registration takes a moment to come into force. Empty writes show when it has.
  const Ref probe = cluster.create(namespaced(kConfigMap, "webhook-probe"));
  const SteadyTime limit = loop().now().steady + kPatience;
  do {
    if (loop().now().steady > limit) fail("the API server never called the webhook");
    probe.patch("{}");
  } while (!wait_until([this] { return in_force_; }, 20ms));
}

TestWebhook::~TestWebhook() = default;

std::optional<Json> TestWebhook::review(const Json& request) {
  if (request.at("kind.kind").str() != kConfigMap.name) return reviewer_(request);
  in_force_ = true;
  return allow();
}

Json TestWebhook::allow() { return Json::object({{"allowed", true}}); }

Json TestWebhook::deny(int code, std::string_view message) {
  return Json::object(
      {{"allowed", false}, {"status", Json::object({{"code", code}, {"message", message}})}});
}

Json TestWebhook::change(std::string_view operation) {
  Json response = allow();
  response.edit("patchType") = "JSONPatch";
  response.edit("patch") = base64_encode(Json(Json::Array(1, yaml(operation))).dump());
  return response;
}

Json TestWebhook::set_image(const Json& request, std::string_view image) {
  const std::string path =
      fmt::format("{}/spec/containers/0/image",
                  request.at("kind.kind").str() == kinds::kJob.name ? "/spec/template" : "");
  return change(Json::object({{"op", "replace"}, {"path", path}, {"value", image}}).dump());
}

Check writes(std::string_view operation, const Kind& kind) {
  return field("operation", operation) && field("kind.kind", kind.name);
}

Check makes(const Check& check) {
  return {"it brings about that " + check.text, [=](const Json& request) {
            return check.holds(request["object"]) && !check.holds(request["oldObject"]);
          }};
}

}  // namespace kferry::e2e
