#include "common/serve/cert_rotator.h"

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/kube/credentials/url.h"
#include "common/kube/loop/log.h"

namespace kferry::serve {
namespace {

std::string host_of(const Json& service) {
  return fmt::format("{}.{}.svc", service["name"].str(), service["namespace"].str());
}

Result<std::vector<std::string>> registered_hosts(const Json& webhooks,
                                                  std::span<const Document* const> api_services) {
  std::set<std::string> hosts;
  for (const Document* each : api_services) hosts.insert(host_of(each->json.at("spec.service")));
  for (const Json& webhook : webhooks.items()) {
    if (const Json& service = webhook.at("clientConfig.service"); service.is_object()) {
      hosts.insert(host_of(service));
      continue;
    }
    kube::ServerUrl url = TRY(
        within("clientConfig.url", kube::ServerUrl::parse(webhook.at("clientConfig.url").str())));
    std::erase_if(url.host, [](char c) { return c == '[' || c == ']'; });
    hosts.insert(url.host);
  }
  if (hosts.empty()) return invalid("the MutatingWebhookConfiguration registers no webhook");
  return std::vector(hosts.begin(), hosts.end());
}

Certificates certificates_in(const Secret& secret) {
  return {std::string(secret.value("ca.crt")), std::string(secret.value("ca.key")),
          std::string(secret.value("tls.crt")), std::string(secret.value("tls.key"))};
}

Result<Certificates> issued_by_another(const Secret& secret) {
  for (const std::string_view key : {"ca.crt", "tls.crt", "tls.key"}) {
    if (!secret.value(key).empty()) continue;
    return invalid("the webhook's Secret has no {}, and internalCertManagement.enable is false",
                   key);
  }
  return certificates_in(secret);
}

}  // namespace

Result<Plan> decide_cert_rotation(const Secret& secret, const Document& webhook_config,
                                  Issuer issuer, WallTime now,
                                  std::span<const Document* const> api_services) {
  const std::vector<std::string> hosts =
      TRY(registered_hosts(webhook_config.json["webhooks"], api_services));
  const Certificates stored = certificates_in(secret);
  const Certificates wanted =
      TRY(issuer == Issuer::Self ? renew(stored, hosts, now) : issued_by_another(secret));
  Plan plan{.wake_after = 6h};
  if (wanted != stored) {
    const Json data = Json::object({{"ca.crt", base64_encode(wanted.authorities)},
                                    {"ca.key", base64_encode(wanted.authority_key)},
                                    {"tls.crt", base64_encode(wanted.serving)},
                                    {"tls.key", base64_encode(wanted.serving_key)}});
    plan.actions.push_back(patch(kinds::kSecret, secret.meta, Json::object({{"data", data}}),
                                 "store the webhook's certificate"));
    return plan;
  }
  Json webhooks = webhook_config.json["webhooks"];
  for (Json& webhook : webhooks.edit_items()) {
    webhook.edit_at("clientConfig.caBundle") = base64_encode(stored.authorities);
  }
  if (webhooks != webhook_config.json["webhooks"]) {
    plan.actions.push_back(patch(kinds::kWebhookConfiguration, webhook_config.meta,
                                 Json::object({{"webhooks", webhooks}}), "write the caBundle"));
  }
  return plan;
}

CertRotator::CertRotator(kube::Cluster& cluster, Key secret, Issuer issuer, std::string name,
                         std::vector<HttpServer*> servers)
    : cluster_(cluster),
      secret_key_(std::move(secret)),
      issuer_(issuer),
      name_(std::move(name)),
      servers_(std::move(servers)),
      secrets_(cluster, {.kind = &kinds::kSecret, .ns = secret_key_.ns, .name = secret_key_.name}),
      webhook_configs_(cluster, {.kind = &kinds::kWebhookConfiguration, .name = name_}),
      api_services_(cluster, {.kind = &kinds::kApiService,
                              .label = "app.kubernetes.io/name",
                              .label_value = name_,
                              .may_be_forbidden = true}),
      reconciler_(cluster, {.decide = [this](const Key& /*only*/) { return decide(); }}) {
  secrets_.on_change([this](const auto& /*change*/) { reconciler_.add({}); });
  webhook_configs_.on_change([this](const auto& /*change*/) { reconciler_.add({}); });
  api_services_.on_change([this](const auto& /*change*/) { reconciler_.add({}); });
  reconciler_.add({});
}

Plan CertRotator::decide() {
  const Result<Plan> plan = try_to_decide();
  if (plan) return *plan;
  problem_ = plan.error().message;
  log::error("{}", problem_);
  return {.wake_after = 1min};
}

Result<Plan> CertRotator::try_to_decide() {
  const Secret* secret = secrets_.find(secret_key_);
  const Document* webhook_config = webhook_configs_.find_named(name_);
  if (secret == nullptr) {
    return invalid(
        "Secret {} is missing; {}", secret_key_.text(),
        issuer_ == Issuer::Self ? "install the chart " + name_ : "its issuer has not made it yet");
  }
  if (webhook_config == nullptr) {
    return invalid("MutatingWebhookConfiguration {0} is missing; install the chart {0}", name_);
  }
  Result<Plan> plan = decide_cert_rotation(*secret, *webhook_config, issuer_, cluster_.now().wall,
                                           api_services_.all());
  if (!plan || !plan->actions.empty()) return plan;
  if (const Certificates stored = certificates_in(*secret); stored.serving != served_) {
    for (HttpServer* server : servers_)
      TRY(server->use_certificate(stored.serving, stored.serving_key));
    served_ = stored.serving;
  }
  problem_.clear();
  plan->actions = update_api_services(*secret);
  return plan;
}

// Each is also written once when we begin to serve. The API server then asks for its discovery at
// once, where it would otherwise take it for unavailable for up to a minute more.
std::vector<Action> CertRotator::update_api_services(const Secret& secret) {
  std::vector<Action> actions;
  const std::string bundle = base64_encode(secret.value("ca.crt"));
  for (const Document* each : api_services_.all()) {
    const bool is_new = announced_.insert(each->meta.uid).second;
    if (!is_new && each->json.at("spec.caBundle").str() == bundle) continue;
    Json changes;
    changes.edit_at("spec.caBundle") = bundle;
    changes.edit_at("metadata.annotations").edit(annotation::kServedSince) =
        format_micro_time(cluster_.now().wall);
    actions.push_back({Action::Verb::Patch, &kinds::kApiService, each->meta.key, std::move(changes),
                       "write the caBundle"});
  }
  return actions;
}

}  // namespace kferry::serve
