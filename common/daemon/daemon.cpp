#include "common/daemon/daemon.h"

#include <cstdio>
#include <random>

#include "common/aggregated/server.h"
#include "common/aggregated/visibility.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/daemon/flags.h"
#include "common/daemon/probe_server.h"
#include "common/daemon/replica.h"
#include "common/daemon/telemetry.h"
#include "common/metrics/endpoint.h"
#include "common/metrics/metered_loop.h"
#include "common/serve/cert_rotator.h"

// jemalloc reads this. With its defaults, which suit many busy threads, a daemon takes more memory.
// With smaller caches or a faster decay it takes up to a tenth more CPU.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
const char* malloc_conf = "narenas:1,dirty_decay_ms:2000";

// libcurl brings GnuTLS along for LDAP. This is how a program spares itself that library's
// start-up. NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int _gnutls_global_init_skip() { return 1; }

namespace kferry::daemon {
namespace {

using serve::HttpRequest;
using serve::HttpResponse;
using serve::HttpServer;

Result<Config> load_config(const Flags& flags) {
  const Result<std::string> text = flags.config.empty() ? "" : kube::read_file(flags.config);
  if (!text) return within("--config", text.error());
  ParsedConfig parsed = TRY(within(flags.config, parse_config(*text)));
  for (const std::string& warning : parsed.warnings) log::warn("{}: {}", flags.config, warning);
  Config& config = parsed.config;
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

// The lists in kube-scheduler's own configuration file, together with ours.
Result<SchedulerProfiles> load_scheduler_profiles(const Config& config) {
  constexpr std::string_view kKey = "kferry.nodeFit.schedulerConfigPath";
  const std::string& path = config.scheduler_config_path;
  if (path.empty()) return with_ignored({}, config.ignored_resources);
  const std::string text = TRY(within(kKey, kube::read_file(path)));
  SchedulerProfiles profiles =
      TRY(within(fmt::format("{}: {}", kKey, path), parse_scheduler_config(text)));
  return with_ignored(std::move(profiles), config.ignored_resources);
}

// Only one live process has a given address in a given network namespace of a given machine. So a
// daemon that is restarted in place has its predecessor's identity, and need not wait for the
// Lease.
std::string identity_of(const ListenAddress& webhook) {
  std::error_code unknown;
  const std::string network = std::filesystem::read_symlink("/proc/self/ns/net", unknown);
  const Result<std::string> boot = kube::read_token("/proc/sys/kernel/random/boot_id");
  const std::string place =
      boot && !unknown ? fmt::format("{} {} {} {}", *boot, network, webhook.host, webhook.port)
                       : fmt::format("{} {}", std::random_device()(), std::random_device()());
  constexpr size_t kHashDigits = 16;
  return fmt::format("{}_{}", kube::read_token("/proc/sys/kernel/hostname").value_or("kferry"),
                     sha1_hex(place).substr(0, kHashDigits));
}

class Daemon {
 public:
  // Nothing is sent before the loop runs, and so before listen() has proved the identity.
  Daemon(const Program& program, metrics::MeteredLoop& loop, Config config,
         const SchedulerProfiles& profiles, kube::Credentials credentials)
      : program_(program),
        config_(std::move(config)),
        telemetry_(program, config_, loop, loop.meter()),
        endpoint_(loop, credentials, telemetry_),
        replica_(telemetry_.measured_program(), loop, config_, credentials,
                 identity_of(config_.webhook)),
        api_(std::move(credentials)) {
    api_.add(aggregated::make_visibility(api_.loop(), loop,
                                         std::bind_front(&Daemon::find_pending, this)));
    if (program.extend_api)
      program.extend_api(api_, config_, loop, [this] { return replica_.core(); });
    replica_.set_scheduler_profiles(profiles);
    if (!config_.scheduler_config_path.empty()) reload_profiles_later();
  }

  void hand_over(std::function<void()> done) {
    webhook_->end_keep_alive();
    replica_.hand_over(std::move(done));
  }

  Result<void> listen() {
    auto webhook = HttpServer::listen(
        replica_.control().loop(), config_.webhook, HttpServer::Tls::On,
        telemetry_.measured([this](const HttpRequest& request) { return admit(request); }),
        serve::parse_review);
    if (!webhook) return within("webhook", webhook.error());
    webhook_ = std::move(*webhook);
    api_.start(*webhook_);
    auto metrics = TRY(within("metrics.bindAddress", endpoint_.listen(config_)));
    metrics_ = std::move(metrics);
    std::vector<HttpServer*> tls_servers{webhook_.get()};
    if (metrics_) tls_servers.push_back(metrics_.get());
    for (HttpServer* each : tls_servers) TRY(within("tls", each->restrict_tls(config_.tls)));
    const std::string name(program_.name);
    const std::string secret =
        config_.webhook_secret.empty() ? name + "-webhook-cert" : config_.webhook_secret;
    const auto issuer = config_.issues_certificate ? serve::Issuer::Self : serve::Issuer::Other;
    cert_rotator_.emplace(replica_.control(), Key{config_.own_namespace, secret}, issuer, name,
                          std::move(tls_servers));
    if (!config_.health) return {};
    probes_.emplace(replica_.control().loop(), config_, [this] { return why_not_ready(); });
    TRY(within("health.healthProbeBindAddress", probes_->listen(*config_.health)));
    return {};
  }

 private:
  std::optional<HttpResponse> admit(const HttpRequest& request) const {
    if (request.path != "/mutate") return HttpResponse{404, "not found\n"};
    core::Controllers* core = replica_.core();
    if (core == nullptr) return HttpResponse{503, printable(replica_.problem()) + "\n"};
    return serve::answer_review(
        request, [&](const webhook::Review& review) { return core->mutate(review); });
  }

  Result<aggregated::PendingWorkloads> find_pending(const Key& queue) const {
    core::Controllers* core = replica_.core();
    if (core == nullptr) return std::unexpected(Error{Failure::Unavailable, replica_.problem()});
    const scheduler::Listers& listers = core->listers();
    const ClusterQueue* behind =
        queue.ns.empty() ? listers.cluster_queues.find(queue) : listers.queue_behind(queue);
    if (behind != nullptr) return core->pending_in(behind->meta.key.name);
    return std::unexpected(
        Error{Failure::NotFound, fmt::format("queue {}{} doesn't exist", queue.text(),
                                             queue.ns.empty() ? "" : " or its ClusterQueue")});
  }

  std::string why_not_ready() {
    const kube::Cluster& control = replica_.control();
    if (!control.synced() && !control.problem().empty()) return control.problem();
    return replica_.core() == nullptr ? replica_.problem() : cert_rotator_->problem();
  }

  // A mounted ConfigMap changes by a swap of links, which is why the file is polled.
  void reload_profiles_later() {
    reload_timer_ = replica_.control().loop().after(5s, [this] { reload_profiles(); });
  }

  void reload_profiles() {
    reload_profiles_later();
    const Result<SchedulerProfiles> profiles = load_scheduler_profiles(config_);
    const std::string problem = profiles ? "" : profiles.error().message;
    if (std::exchange(logged_problem_, problem) != problem && !profiles) {
      log::warn("{}; the lists that were read before still apply", problem);
    }
    if (!profiles || *profiles == replica_.scheduler_profiles()) return;
    log::info("{}: the ignored resources have changed", config_.scheduler_config_path);
    replica_.set_scheduler_profiles(*profiles);
  }

  const Program& program_;
  Config config_;
  Telemetry telemetry_;
  metrics::Endpoint endpoint_;
  Replica replica_;
  aggregated::Server api_;
  std::string logged_problem_;
  kube::Handle reload_timer_;
  std::unique_ptr<HttpServer> webhook_;
  std::unique_ptr<HttpServer> metrics_;
  std::optional<serve::CertRotator> cert_rotator_;
  std::optional<ProbeServer> probes_;
};

Result<void> serve_until_terminated(const Program& program, const Flags& flags) {
  metrics::MeteredLoop loop;
  loop.start_io_thread();
  bool terminated = false;
  const kube::Handle signals = loop.on_termination([&] { terminated = true; });
  Config config = TRY(load_config(flags));
  const SchedulerProfiles profiles = TRY(load_scheduler_profiles(config));
  kube::Credentials credentials = TRY(kube::find_credentials(flags.kubeconfig));
  log::info("{} {} starts in namespace {} of {}", program.name, kVersion, config.own_namespace,
            credentials.server);
  Daemon daemon(program, loop, std::move(config), profiles, std::move(credentials));
  TRY(daemon.listen());
  loop.run_until([&] { return terminated; });
  bool handed_over = false;
  daemon.hand_over([&] { handed_over = true; });
  bool has_waited = false;
  const kube::Handle delay =
      loop.after(std::chrono::seconds(flags.shutdown_delay_seconds), [&] { has_waited = true; });
  loop.run_until([&] { return handed_over && has_waited; });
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
