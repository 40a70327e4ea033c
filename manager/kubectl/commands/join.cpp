// `kubectl kferry join`: an account for the hub on a worker, and that worker on the hub. Whatever
// could make it refuse is read before anything is written, and running it again is harmless.
#include <algorithm>

#include "common/api/names.h"
#include "common/api/references.h"
#include "common/base/text.h"
#include "common/kube/credentials/url.h"
#include "manager/kubectl/account/hub_token.h"
#include "manager/kubectl/cli/daemon_state.h"
#include "manager/kubectl/cli/worker_access.h"
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/hub_setup.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {
namespace {

constexpr Duration kJoinPollInterval = 200ms;
constexpr Duration kPolicyTimeout = 15s;
constexpr std::string_view kLeftAlone = "exists, and is left as it is";

Result<std::vector<const Kind*>> parse_propagated(std::string_view list) {
  std::vector<const Kind*> found;
  for (const std::string& word : split(list, ',')) {
    const auto* const kind = std::ranges::find(kPropagatedKinds, word, &Kind::name);
    if (kind == kPropagatedKinds.end())
      return invalid(
          "--propagate: \"{}\" is not ConfigMap, Secret, Service or ResourceClaimTemplate", word);
    found.push_back(*kind);
  }
  return found;
}

bool is_loopback(const std::string& server) {
  const std::string host = kube::ServerUrl::parse(server).value_or(kube::ServerUrl{}).host;
  return host == "localhost" || host == "[::1]" || host == "0.0.0.0" || host.starts_with("127.");
}

class Joiner {
 public:
  Joiner(Session& session, Server& worker) : session_(session), worker_(worker) {}

  Result<void> join(const std::vector<const Kind*>& propagated, Duration timeout) {
    TRY(choose_address());
    TRY(check_worker());
    TRY(check_hub());
    TRY(check_account());
    TRY(make_account(propagated));
    TRY(fetch_token());
    TRY(await_confinement());
    TRY(apply_all(hub_, hub_manifests(name_, secret_, access_)));
    TRY(add_to_config());
    if (options_.wants_document()) print_document(list_of(shown_), options_.output);
    if (!options_.waits()) return {};
    TRY(await_connection(timeout));
    suggest_config();
    return {};
  }

 private:
  Result<void> choose_address() {
    const kube::Credentials& own = worker_.credentials();
    access_ = {.server = own.server, .tls_server_name = own.tls_server_name, .ca_pem = own.ca_pem};
    if (!options_.worker_server.empty()) {
      const kube::ServerUrl url =
          TRY(within("--worker-server", kube::ServerUrl::parse(options_.worker_server)));
      access_.server = url.text();
      access_.tls_server_name.clear();
    }
    if (access_.server.starts_with("https:")) return {};
    return invalid(
        "the hub will not send its token to {}; give an https address with --worker-server",
        access_.server);
  }

  Result<void> check_worker() {
    const Result<Json> ns = worker_.find(kinds::kNamespace, {.name = account_.ns});
    if (!ns && ns.error().kind != Failure::Rejected) return std::unexpected(ns.error());
    if (ns && ns->is_null()) {
      return invalid(
          "{} has no namespace {}; install the chart kferry-worker-agent there first, or pass "
          "--worker-namespace",
          worker_.name(), account_.ns);
    }
    const auto identity = [](Server& server) {
      return server.find(kinds::kNamespace, {.name = "kube-system"})
          .value_or(Json())
          .at("metadata.uid")
          .str();
    };
    const std::string its_identity = identity(worker_);
    if (worker_.credentials().server == hub_.credentials().server ||
        (!its_identity.empty() && its_identity == identity(hub_)))
      return invalid("context {} is the hub itself; name the hub with --context",
                     options_.worker_context);
    return {};
  }

  Result<void> check_hub() {
    const auto clusters =
        TRY(hub_.list<MultiKueueCluster>({.kind = &kinds::kMultiKueueCluster, .name = name_}));
    const bool has_secret =
        !clusters.empty() && clusters.front().source == MultiKueueCluster::Source::Secret;
    if (has_secret) secret_.name = clusters.front().location;
    const Json secret = TRY(hub_.find(kinds::kSecret, secret_));
    if (!options_.overwrite && !clusters.empty() && !has_secret)
      return invalid(
          "the hub has a worker {} whose credentials are not in a Secret; --overwrite replaces "
          "them",
          name_);
    if (!options_.overwrite && !secret.is_null() && !is_ours_for_this_worker(secret))
      return invalid(
          "the hub's Secret {} was not made by `join` for this cluster; choose another name, or "
          "replace it with --overwrite",
          secret_.text());
    if (options_.add_to.empty()) return {};
    const Key config{.name = options_.add_to};
    if (!is_dns_name(config.name) || TRY(hub_.find(kinds::kMultiKueueConfig, config)).is_null())
      return invalid("--add-to: the hub has no MultiKueueConfig \"{}\"", options_.add_to);
    return {};
  }

  // Finds out whose the account's rights are, and which origin they are for.
  Result<void> check_account() {
    const Json role = TRY(worker_.find(kinds::kClusterRole, {.name = account_.name}));
    const Json namespace_role =
        TRY(worker_.find(kinds::kClusterRole, {.name = namespace_role_of(account_.name)}));
    grants_rights_ = role.is_null() || is_from_join(role);
    const std::optional<HubAccess> before = HubAccess::of(decode_meta(namespace_role));
    const DaemonState manager = read_manager_state(session_);
    config_ = manager.config.value_or(default_chart_config());
    if (!manager.config) {
      if (before && !before->origins.empty()) config_.origin = before->origins.front();
      print_stderr(fmt::format(
          "Warning: the manager's configuration cannot be read, so the rights are for the charts' "
          "default kinds and the origin {}.",
          printable(config_.origin)));
    }
    if (!grants_rights_ && namespace_role.is_null())
      print_stderr(fmt::format(
          "Warning: ClusterRole {} is not confined to open namespaces, and is not ours to change. "
          "If the agent's chart made it, upgrade that.",
          account_.name));
    if (!before || std::ranges::count(before->origins, config_.origin) > 0) return {};
    if (grants_rights_ && options_.overwrite) return {};
    return invalid(
        "the account {} is for the origin {}, and this hub's is {}; choose another --account, or "
        "{}",
        account_.name, kferry::join(before->origins, " and "), config_.origin,
        grants_rights_ ? "take it over with --overwrite"
                       : "list it in hubAccess.origins of the agent's chart");
  }

  // An account that is in use has its rights in the open namespaces before it loses the others.
  Result<void> make_account(const std::vector<const Kind*>& propagated) {
    TRY(apply(worker_, manifest(kinds::kServiceAccount, account_)));
    if (!grants_rights_) {
      session_.report_write(worker_, kinds::kClusterRole, {.name = account_.name}, kLeftAlone);
      return {};
    }
    const HubAccess access{account_, HubAccess::Binder::Hub, {config_.origin}};
    const Rights rights = Rights::of(config_, propagated, account_.name);
    // No policy can tell whose Pod an exec is for.
    Rights granted = rights;
    if (options_.exec) granted.allow_exec();
    TRY(apply_all(worker_, namespace_roles(access, granted)));
    TRY(bind_namespaces(access));
    TRY(apply_all(worker_, policies_for(access, rights)));
    return apply_all(worker_, other_roles(account_, rights));
  }

  // From now on the hub does this itself.
  Result<void> bind_namespaces(const HubAccess& access) {
    const auto namespaces = TRY(worker_.list<Namespace>({&kinds::kNamespace}));
    const auto queues = TRY(worker_.list<LocalQueue>({&kinds::kLocalQueue}));
    Listing<Document> bindings;
    TRY(worker_.load({&kinds::kRoleBinding}, bindings));
    std::map<std::string, std::vector<const LocalQueue*>> queues_in;
    for (const LocalQueue& queue : queues) queues_in[queue.meta.key.ns].push_back(&queue);
    const auto binding = [&](const Key& key) {
      return bindings.items.contains(key) ? &bindings.items.at(key) : nullptr;
    };
    for (const Namespace& ns : namespaces) {
      const Key& key = ns.meta.key;
      const std::vector<Action> actions = decide_bindings(
          access, {.ns = ns.meta,
                   .queues = queues_in[key.name],
                   .namespace_binding = binding({key.name, namespace_role_of(account_.name)}),
                   .copies_binding = binding({key.name, copies_role_of(account_.name)})});
      if (actions.empty()) continue;
      for (const Action& action : actions) {
        Result<void> done = session_.write(worker_, action);
        // The hub may be doing the same.
        const bool raced = !done && (done.error().kind == Failure::AlreadyExists ||
                                     done.error().kind == Failure::Conflict ||
                                     done.error().kind == Failure::NotFound);
        if (!done && !raced) return done;
      }
      const bool closes = actions.front().verb == Action::Verb::Delete;
      session_.report_write(worker_, kinds::kNamespace, key,
                            closes ? "closed to the hub" : "opened to the hub");
    }
    return {};
  }

  // A cluster keeps its authority when its address is corrected.
  bool is_ours_for_this_worker(const Json& secret) const {
    const auto stored = credentials_in(secret);
    return is_from_join(secret) && stored &&
           (stored->server == access_.server ||
            (!access_.ca_pem.empty() && stored->ca_pem == access_.ca_pem));
  }

  Result<void> apply_all(Server& server, const std::vector<Action>& wanted) {
    for (const Action& each : wanted) TRY(apply(server, each));
    return {};
  }

  Result<void> apply(Server& server, const Action& wanted) {
    const Kind& kind = *wanted.kind;
    shown_.push_back(wanted.body);
    // The token goes from the worker to the hub, and to no terminal.
    if (!wanted.body["data"].is_null())
      shown_.back().edit_at("data.kubeconfig") = base64_encode("REDACTED");
    const Json stored = TRY(server.find(kind, wanted.key));
    Json merged = stored;
    merge_patch(merged, wanted.body);
    // A chart may have made it, and stays its manager.
    if (&kind == &kinds::kMultiKueueCluster) merged.edit("metadata") = stored["metadata"];
    std::string_view outcome = "unchanged";
    if (stored.is_null()) {
      outcome = "created";
      TRY(session_.write(server, wanted));
    } else if (&server == &worker_ && !is_from_join(stored)) {
      outcome = kLeftAlone;
    } else if (merged != stored) {
      outcome = "configured";
      Json changes = merge_diff(stored, merged);
      if (&kind == &kinds::kMultiKueueCluster)
        changes.edit_at("spec.clusterSource.clusterProfileRef") = nullptr;
      TRY(session_.write(server,
                         {Action::Verb::Patch, &kind, wanted.key, std::move(changes), "change"}));
    }
    session_.report_write(server, kind, wanted.key, outcome);
    return {};
  }

  Result<void> fetch_token() {
    const Json account = TRY(worker_.find(kinds::kServiceAccount, account_));
    const Json& current = account.at("metadata.annotations")[kCurrentToken];
    const bool was_rotated = is_dns_name(current.str());
    Key key{account_.ns, was_rotated ? current.str() : first_token_name(account_)};
    const Json stored = TRY(worker_.find(kinds::kSecret, key));
    // Making that Secret again would bring back a token that somebody has revoked.
    const bool is_revoked =
        stored.is_null() ? was_rotated : Secret::decode(stored).value("token") == kRevokedToken;
    if (is_revoked) key.name = unused_token_name(account_, session_.now());
    TRY(apply(worker_, token_secret(account_, key.name)));
    if (is_revoked) TRY(session_.write(worker_, name_current_token(account_, key.name)));
    const Secret secret = TRY(await_token(session_, worker_, key));
    access_.token = secret.value("token");
    if (worker_.credentials().skip_verification) access_.ca_pem = secret.value("ca.crt");
    return {};
  }

  // A policy takes a second to be in force, and until then the token is worth more than it should
  // be. The roles allow this Lease, so only the policy can refuse it.
  Result<void> await_confinement() {
    if (!grants_rights_ || options_.is_dry_run()) return {};
    Json lease = new_object(kinds::kLease, {account_.ns, "kferry-probe"});
    kube::Request request = kube::request_for(create(kinds::kLease, std::move(lease), ""));
    request.path += "?dryRun=All";
    const kube::Credentials& own = worker_.credentials();
    Server as_hub(session_.loop,
                  {.server = own.server,
                   .tls_server_name = own.tls_server_name,
                   .proxy_url = own.proxy_url,
                   .ca_pem = access_.ca_pem,
                   .token = access_.token},
                  name_, worker_.timeout());
    for (const SteadyTime deadline = session_.loop.now().steady + kPolicyTimeout;
         as_hub.call(request, "try the policy"); pause(session_.loop, kJoinPollInterval)) {
      if (session_.loop.now().steady > deadline)
        return invalid(
            "{} does not enforce ValidatingAdmissionPolicy {}, which confines the hub; enable "
            "that admission plugin",
            worker_.name(), account_.name);
    }
    return {};
  }

  Result<void> add_to_config() {
    if (options_.add_to.empty()) return {};
    const Key key{.name = options_.add_to};
    auto config = MultiKueueConfig::decode(TRY(hub_.find(kinds::kMultiKueueConfig, key)));
    const bool is_listed = std::ranges::count(config.clusters, name_) > 0;
    config.clusters.push_back(name_);
    Json changes;
    changes.edit_at("spec.clusters") = Json::of(config.clusters);
    if (!is_listed)
      TRY(session_.write(hub_, patch(kinds::kMultiKueueConfig, config.meta, changes, "change")));
    session_.report_write(hub_, kinds::kMultiKueueConfig, key,
                          is_listed ? "unchanged" : "configured");
    return {};
  }

  Result<void> await_connection(Duration timeout) {
    // An Active condition from before says nothing about the new credentials until the manager has
    // seen them.
    pause(session_.loop, kJoinPollInterval);
    for (const SteadyTime deadline = session_.loop.now().steady + timeout;;
         pause(session_.loop, kJoinPollInterval)) {
      const Json object = TRY(hub_.find(kinds::kMultiKueueCluster, {.name = name_}));
      const Json& active = find_condition(object.at("status.conditions"), condition::kActive);
      if (active["status"].str() == "True") return {};
      if (session_.loop.now().steady < deadline) continue;
      return invalid(
          "the hub has not connected to {} within {}: {}{}", name_, format_duration(timeout),
          active["message"].str_or("the manager has not answered; is it running?"),
          is_loopback(access_.server) ? ". A manager in a Pod cannot reach " + access_.server +
                                            "; join again with --worker-server"
                                      : "");
    }
  }

  void suggest_config() {
    if (options_.wants_document()) return;
    print(fmt::format("\nThe hub is connected to {}.\n", name_));
    const Result<HubSetup> setup = HubSetup::read(hub_);
    const auto lists_it = [&](const MultiKueueConfig& each) { return each.has(name_); };
    if (setup && std::ranges::none_of(setup->configs, lists_it))
      print("It gets jobs once a MultiKueueConfig lists it; --add-to CONFIG does that.\n");
    print(fmt::format("`kubectl kferry doctor {}` checks its namespaces and queues.\n", name_));
  }

  Session& session_;
  const Options& options_ = session_.options;
  Server& hub_ = session_.hub;
  Server& worker_;
  std::string name_ = options_.arguments.front();
  Key account_{options_.worker_namespace, options_.account};
  Key secret_{options_.system_namespace, name_};
  Config config_;  // The manager's.
  // If not, a chart or the worker's administrator has.
  bool grants_rights_ = true;
  kube::Credentials access_;  // What the hub is given.
  Json::Array shown_;
};

}  // namespace

Result<void> run_join(Session& session) {
  const Options& options = session.options;
  if (options.arguments.size() != 1 || options.worker_context.empty())
    return invalid(
        "expected the worker's name and --worker-context, such as: join worker-1 --worker-context "
        "kind-worker-1");
  for (const std::string& name : {options.arguments.front(), options.account}) {
    if (!is_dns_name(name))
      return invalid("\"{}\" is no name: use lowercase letters, digits, '-' and '.'", name);
  }
  if (options.arguments.front() == kHubName)
    return invalid("the name \"hub\" stands for the hub itself");
  const Duration timeout = TRY(session.timeout("30s"));
  const std::vector<const Kind*> propagated = TRY(parse_propagated(options.propagate));
  const auto worker =
      TRY(session.connect(options.worker_context, "context " + options.worker_context));
  if (options.rotate) return rotate_token(session, *worker, timeout);
  return Joiner(session, *worker).join(propagated, timeout);
}

}  // namespace kferry::kubectl
