#include "common/daemon/daemon.h"

#include <cstdio>

#include "common/api/text.h"
#include "common/api/version.h"
#include "common/daemon/flags.h"
#include "common/daemon/scheduler_file.h"
#include "common/serve/registration.h"

namespace kferry::daemon {
namespace {

using serve::HttpRequest;
using serve::HttpResponse;
using serve::HttpServer;

Result<Config> load_config(const Flags& flags) {
  const Result<std::string> text = flags.config.empty() ? "" : kube::read_file(flags.config);
  if (!text) return within("--config", text.error());
  Result<ParsedConfig> parsed = parse_config(*text);
  if (!parsed) return within(flags.config, parsed.error());
  for (const std::string& warning : parsed->warnings) log::warn("{}: {}", flags.config, warning);
  Config& config = parsed->config;
  if (!flags.own_namespace.empty()) config.own_namespace = flags.own_namespace;
  if (config.own_namespace.empty()) {
    config.own_namespace =
        kube::read_token(std::filesystem::path(kube::kServiceAccountFolder) / "namespace")
            .value_or("kueue-system");
  }
  if (!is_dns_label(config.own_namespace)) {
    return invalid("namespace: \"{}\" is not the name of a namespace", config.own_namespace);
  }
  return std::move(config);
}

class Daemon {
 public:
  Daemon(const Program& program, kube::Loop& loop, Config config, SchedulerProfiles profiles,
         kube::Credentials credentials)
      : program_(program),
        config_(std::move(config)),
        cluster_(loop, std::move(credentials), "this cluster", std::string(program.name)),
        queueing_(cluster_, config_),
        scheduler_file_(
            loop, config_, std::move(profiles),
            [this](const SchedulerProfiles& now) { queueing_.set_scheduler_profiles(now); }),
        extension_(program.extend ? program.extend(cluster_, queueing_, config_) : nullptr) {}

  Result<void> listen() {
    auto webhook =
        HttpServer::listen(cluster_.loop(), config_.webhook, HttpServer::Tls::On,
                           [this](const HttpRequest& request) { return admit(request); });
    if (!webhook) return within("webhook", webhook.error());
    webhook_ = std::move(*webhook);
    const std::string name(program_.name);
    const std::string secret =
        config_.webhook_secret.empty() ? name + "-webhook-cert" : config_.webhook_secret;
    registration_.emplace(cluster_, Key{config_.own_namespace, secret}, name, *webhook_);
    if (!config_.health) return {};
    auto health = HttpServer::listen(cluster_.loop(), *config_.health, HttpServer::Tls::Off,
                                     [this](const HttpRequest& request) { return probe(request); });
    if (!health) return within("health.healthProbeBindAddress", health.error());
    health_ = std::move(*health);
    return {};
  }

 private:
  // The server has no certificate before the caches are synced, so nothing gets here earlier.
  std::optional<HttpResponse> admit(const HttpRequest& request) const {
    if (request.path != "/mutate") return HttpResponse{404, "not found\n"};
    return serve::answer_review(
        request, [this](const serve::Review& review) { return queueing_.mutate(review); });
  }

  HttpResponse probe(const HttpRequest& request) const {
    if (request.path == config_.liveness_path) return {200, "ok\n"};
    if (request.path != config_.readiness_path) return {404, "not found\n"};
    std::string problem = cluster_.synced() ? registration_->problem() : cluster_.problem();
    if (problem.empty() && cluster_.synced()) return {200, "ok\n"};
    return {503, (problem.empty() ? "the caches are not synced yet" : printable(problem)) + "\n"};
  }

  const Program& program_;
  Config config_;
  kube::Cluster cluster_;
  queueing::Queueing queueing_;
  SchedulerFile scheduler_file_;
  std::shared_ptr<void> extension_;
  std::unique_ptr<HttpServer> webhook_;
  std::optional<serve::Registration> registration_;
  std::unique_ptr<HttpServer> health_;
};

Result<void> serve_until_terminated(const Program& program, const Flags& flags) {
  kube::Loop loop;
  bool terminated = false;
  const kube::Handle signals = loop.on_termination([&] { terminated = true; });
  Result<Config> config = load_config(flags);
  if (!config) return std::unexpected(config.error());
  Result<SchedulerProfiles> profiles = load_scheduler_profiles(*config);
  if (!profiles) return std::unexpected(profiles.error());
  Result<kube::Credentials> credentials = kube::find_credentials(flags.kubeconfig);
  if (!credentials) return std::unexpected(credentials.error());
  log::info("{} {} starts in namespace {} of {}", program.name, kVersion, config->own_namespace,
            credentials->server);
  Daemon daemon(program, loop, std::move(*config), std::move(*profiles), std::move(*credentials));
  if (Result<void> listening = daemon.listen(); !listening) return listening;
  loop.run_until([&] { return terminated; });
  // Nothing needs draining: every write stands on its own, and the next start carries on.
  log::info("{} stops", program.name);
  return {};
}

}  // namespace

int run(const Program& program, int argc, const char* const* argv) {
  const auto flags = parse_flags(program.name, program.summary, argc, argv);
  if (!flags) {
    std::fputs(flags.error().text.c_str(), flags.error().status == 0 ? stdout : stderr);
    return flags.error().status;
  }
  log::configure(flags->log_level, flags->log_format);
  const Result<void> outcome = serve_until_terminated(program, *flags);
  if (!outcome) log::error("{}", outcome.error().message);
  return outcome ? 0 : 1;
}

}  // namespace kferry::daemon
