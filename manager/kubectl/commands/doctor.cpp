// `kubectl kferry doctor`: reads the hub and each worker, and changes nothing. What it may not read
// is reported as skipped, never as sound.
#include <algorithm>

#include "common/base/text.h"
#include "common/kube/credentials/token_claims.h"
#include "manager/kubectl/cli/daemon_state.h"
#include "manager/kubectl/cli/worker_access.h"
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/doctor/diagnosis.h"
#include "manager/kubectl/doctor/kueue_features.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {
namespace {

using Level = Finding::Level;
using Connection = Result<std::unique_ptr<Server>>;

constexpr Kind kCrd{"apiextensions.k8s.io", "v1", "CustomResourceDefinition",
                    "customresourcedefinitions"};
constexpr Kind kOwnAccessReview{"authorization.k8s.io", "v1", "SelfSubjectAccessReview",
                                "selfsubjectaccessreviews"};

Finding skipped(std::string_view what, const Error& error) {
  return {Level::Skipped, fmt::format("{}: {}", what, error.message)};
}

// Fails if the server cannot be reached.
Result<std::vector<std::string>> unserved(Server& server, const std::vector<Kind>& wanted) {
  std::vector<std::string> missing;
  for (const Kind& kind : wanted) {
    if (TRY(server.find_kind(kind.api_version(), kind.name)) == nullptr)
      missing.push_back(fmt::format("{} ({})", kind.name, kind.api_version()));
  }
  return missing;
}

Finding missing_crds(const std::vector<std::string>& missing) {
  return {Level::Problem, "CRDs are missing: " + join(missing, ", "),
          "Install the chart kferry-crds."};
}

Finding diagnose_daemon(const DaemonState& state, std::string_view name, const std::string& ns,
                        WallTime now) {
  if (state.leader == DaemonState::Leader::Present)
    return {Level::Ok, fmt::format("The {} is running", name)};
  if (state.leader == DaemonState::Leader::Unknown)
    return {Level::Skipped,
            fmt::format("Whether the {} is running: no Lease of it can be read in namespace {}",
                        name, ns)};
  return {Level::Problem, fmt::format("The {} is not running: {}", name, state.absence(now)),
          fmt::format("Look at its Pods in namespace {}.", ns)};
}

// Nothing if the chart has registered none, or they may not be read.
Findings check_api_services(Server& server, std::string_view program) {
  Findings findings;
  const auto services = server.list_or_none<Document>(
      {.kind = &kinds::kApiService, .label = fmt::format("app.kubernetes.io/name={}", program)});
  for (const Document& each : services) {
    const Json& available = find_condition(each.json.at("status.conditions"), "Available");
    if (available["status"].str() == "True") continue;
    findings.push_back(
        {Level::Problem,
         fmt::format("APIService {} is unavailable, which keeps deleted namespaces Terminating: {}",
                     each.meta.key.name, available["message"].str()),
         "Start the daemon, or upgrade its chart with api.enabled=false."});
  }
  return findings;
}

Findings check_kueue_features(Server& server, const std::string& system_namespace,
                              const std::string& ns, KueueUse use) {
  Findings findings;
  const Result<Json> map =
      server.find(kinds::kConfigMap, {system_namespace, "kueue-manager-config"});
  if (map) use.configuration = (*map)["data"]["controller_manager_config.yaml"].str();
  if (!map) findings.push_back(skipped("Kueue's configuration, if it is installed", map.error()));
  for (const char* plural :
       {"clusterqueues", "cohorts", "localqueues", "multikueueclusters", "workloads"}) {
    // Only Kueue's have ever had another version, and they are large.
    if (use.configuration.empty()) break;
    const Json crd =
        server.find(kCrd, {.name = fmt::format("{}.{}", plural, kinds::kKueue)}).value_or(Json());
    use.crds.push_back(Document::decode(crd));
  }
  if (const Result<void> read = server.list_into(use.workloads, ns); !read)
    findings.push_back(skipped("Jobs that use what kferry lacks", read.error()));
  append(findings, lacking_features(use));
  return findings;
}

kube::Request access_review(const std::string& verb, const Rule& rule, const std::string& ns) {
  const std::vector<std::string> parts = split(rule.resource, '/');
  Json review = new_object(kOwnAccessReview, {});
  review.edit_at("spec.resourceAttributes") =
      Json::object({{"verb", verb},
                    {"group", rule.group},
                    {"resource", parts.front()},
                    {"subresource", parts.size() > 1 ? parts.back() : ""},
                    {"name", rule.name},
                    {"namespace", ns}});
  return kube::request_for(create(kOwnAccessReview, std::move(review), ""));
}

// Those of the rules that have a verb denied, each with only such verbs.
Result<std::vector<Rule>> denied_of(Server& as_hub, std::vector<Rule> rules,
                                    const std::string& ns) {
  std::vector<kube::Request> questions;
  for (const Rule& rule : rules) {
    for (const std::string& verb : rule.verbs) questions.push_back(access_review(verb, rule, ns));
  }
  const auto answers = as_hub.call_all(std::move(questions), "review the hub's rights");
  auto answer = answers.begin();
  for (Rule& rule : rules) {
    for (const std::string& verb : std::exchange(rule.verbs, {})) {
      if (!TRY(*answer++).at("status.allowed").flag()) rule.verbs.push_back(verb);
    }
  }
  std::erase_if(rules, [](const Rule& rule) { return rule.verbs.empty(); });
  return rules;
}

Result<bool> allows(Server& as_hub, const Rule& rule, const std::string& ns) {
  return TRY(denied_of(as_hub, {rule}, ns)).empty();
}

// Those of the needed namespaces that have a LocalQueue. One that has none is reported as such.
std::set<std::string> namespaces_with_queues(Server& as_hub, const WorkerRequirements& needs) {
  const auto queues = as_hub.list<LocalQueue>({&kinds::kLocalQueue});
  std::set<std::string> found;
  for (const Key& key : needs.local_queues) {
    const auto is_there = [&](const LocalQueue& each) { return each.meta.key.ns == key.ns; };
    if (!queues || std::ranges::any_of(*queues, is_there)) found.insert(key.ns);
  }
  return found;
}

std::optional<HubAccess> read_hub_access(Server& as_hub, const std::string& account) {
  const auto roles =
      as_hub.list<Document>({.kind = &kinds::kClusterRole, .name = namespace_role_of(account)});
  return roles && !roles->empty() ? HubAccess::of(roles->front().meta) : std::nullopt;
}

// A kind that the hub itself lacks is only enabled, and workers need nothing for it.
Config with_kinds_in_use(Config config, Server& hub) {
  std::erase_if(config.custom_kinds, [&](const KindDescription& kind) {
    const auto missing = unserved(hub, {{kind.group, kind.version, kind.name, kind.plural}});
    if (!missing || missing->empty()) return false;
    std::erase(config.frameworks, kind.framework());
    return true;
  });
  return config;
}

class WorkerChecker {
 public:
  WorkerChecker(Session& session, const MultiKueueCluster& worker, const HubSetup& hub,
                const Config& manager)
      : session_(session),
        name_(worker.meta.key.name),
        manager_(with_kinds_in_use(manager, session.hub)),
        needs_(WorkerRequirements::of(hub, name_)),
        findings_(diagnose_connection(worker, needs_)) {}

  Findings run() {
    const Connection own = if_it_answers(connect_as_caller(session_, name_));
    const Connection hubs = if_it_answers(connect_as_hub(session_, name_));
    if (!own && !hubs) {
      findings_.push_back(
          {Level::Skipped,
           fmt::format("Everything on the worker. With your credentials: {}. With the hub's: {}",
                       own.error().message, hubs.error().message)});
      return findings_;
    }
    Server& reader = own ? **own : **hubs;
    if (!check_crds(reader)) return findings_;
    check_agent(own);
    const Result<Findings> rights = hubs ? review_rights(**hubs) : std::unexpected(hubs.error());
    append(findings_, rights ? *rights : Findings{skipped("The hub's rights", rights.error())});
    Result<void> checked = check_queues(reader);
    if (!checked && own && hubs) checked = check_queues(**hubs);
    if (!checked) findings_.push_back(skipped("Namespaces and queues", checked.error()));
    if (own) {
      append(findings_,
             check_kueue_features(**own, options_.worker_namespace, options_.ns, std::move(use_)));
    }
    return findings_;
  }

 private:
  static Connection if_it_answers(Connection server) {
    if (!server) return server;
    TRY((*server)->find_kind(kinds::kWorkload.api_version(), kinds::kWorkload.name));
    return server;
  }

  // Says whether it has Kueue's, without which nothing else can be.
  bool check_crds(Server& server) {
    const std::vector<std::string> none;
    const auto missing = unserved(server, {kinds::kWorkload, kinds::kLocalQueue,
                                           kinds::kClusterQueue, kinds::kResourceFlavor})
                             .value_or(none);
    findings_.push_back(missing.empty() ? Finding{Level::Ok, "It has the CRDs"}
                                        : missing_crds(missing));
    for (const KindDescription& kind : manager_.custom_kinds) {
      const std::vector<Kind> one{{kind.group, kind.version, kind.name, kind.plural}};
      if (kind.use == KindDescription::Use::Owner) continue;
      for (const std::string& name : unserved(server, one).value_or(none))
        findings_.push_back({Level::Warning,
                             "It does not serve " + name + ", and rejects such jobs",
                             "Install that kind's CRD and controller there."});
    }
    return missing.empty();
  }

  void check_agent(const Connection& own) {
    if (!own) return findings_.push_back(skipped("Whether the agent is running", own.error()));
    const DaemonState agent =
        read_daemon_state(**own, options_.worker_namespace, kAgent, session_.now());
    findings_.push_back(diagnose_daemon(agent, agent.config ? "agent" : "agent or Kueue",
                                        options_.worker_namespace, session_.now()));
    if (agent.config) append(findings_, diagnose_frameworks(manager_, *agent.config));
    append(findings_, check_api_services(**own, kAgent));
    use_.our_config = agent.config;
  }

  std::string kubectl_for_worker() const {
    const std::string context = own_context(session_, name_);
    return "kubectl --context " + shell_word(context.empty() ? "CONTEXT" : context);
  }

  // Asks the worker, as the hub, what the hub may do there.
  Result<Findings> review_rights(Server& as_hub) const {
    const auto claims = kube::TokenClaims::of(as_hub.credentials().token);
    const std::string account = claims ? claims->account.name : "";
    Confinement seen;
    seen.reaches_system = TRY(allows(as_hub, {"", "pods", {"create"}}, "kube-system")) ||
                          TRY(allows(as_hub, {"batch", "jobs", {"create"}}, "kube-system")) ||
                          TRY(allows(as_hub, {"", "pods/log", {"get"}}, "kube-system"));
    seen.reads_system = TRY(allows(as_hub, {"", "pods", {"list"}}, "kube-system")) ||
                        TRY(allows(as_hub, {"batch", "jobs", {"list"}}, "kube-system"));
    if (claims) seen.access = read_hub_access(as_hub, account);
    Rights rights = Rights::of(manager_, needs_.propagated, account);
    // Where namespaces are not opened one by one, there is no opening to watch for.
    if (!seen.access)
      std::erase_if(rights.everywhere, [](const Rule& rule) { return !rule.name.empty(); });

    std::vector<Rule> denied = TRY(denied_of(as_hub, rights.everywhere, ""));
    bool has_asked = false;
    for (const std::string& ns : namespaces_with_queues(as_hub, needs_)) {
      if (!TRY(allows(as_hub, {std::string(kinds::kKueue), "workloads", {"get"}}, ns))) {
        seen.closed.push_back(ns);
      } else if (!std::exchange(has_asked, true)) {
        // The same roles serve them all.
        append(denied, TRY(denied_of(as_hub, rights.in_open_namespaces, ns)));
        append(denied, TRY(denied_of(as_hub, rights.with_copies, ns)));
      }
    }
    append(denied, TRY(denied_of(as_hub, {fence_rule()}, options_.worker_namespace)));
    Findings findings = diagnose_rights(denied, needs_);
    append(findings, diagnose_confinement(seen, manager_.origin, kubectl_for_worker()));
    return findings;
  }

  static bool lacks_namespace(Server& server, const std::string& ns) {
    // The hub's account may list them, and not get one.
    const auto found = server.list<Named>({.kind = &kinds::kNamespace, .name = ns});
    return found && found->empty();
  }

  Result<void> check_queues(Server& server) {
    WorkerQueues there;
    TRY(server.list_into(there.local_queues, options_.ns));
    TRY(server.list_into(there.cluster_queues));
    std::set<std::string> without_queues;
    for (const Key& key : needs_.local_queues) without_queues.insert(key.ns);
    for (const LocalQueue& local : there.local_queues) without_queues.erase(local.meta.key.ns);
    for (const std::string& ns : without_queues) {
      if (lacks_namespace(server, ns)) there.missing_namespaces.insert(ns);
    }
    append(findings_, diagnose_queues(needs_, there, kubectl_for_worker()));
    return {};
  }

  Session& session_;
  const Options& options_ = session_.options;
  std::string name_;
  const Config manager_;
  WorkerRequirements needs_;
  Findings findings_;
  KueueUse use_;
};

class Report {
 public:
  explicit Report(const Session& session) : session_(session) {}

  // Prints at once, as the next cluster may be slow to answer.
  void add(const std::string& cluster, const Findings& findings) {
    clusters_.push_back(encode(cluster, findings));
    for (const Finding& each : findings) ++counts_[each.level];
    if (!session_.options.wants_document()) print(render(cluster, findings, session_.style) + "\n");
  }

  Result<void> conclude() {
    const bool as_document = session_.options.wants_document();
    if (as_document)
      print_document(Json::object({{"clusters", clusters_}}), session_.options.output);
    std::string rest;
    if (counts_[Level::Warning] > 0) rest += ", " + count_of(counts_[Level::Warning], "warning");
    if (counts_[Level::Skipped] > 0)
      rest += ", " + count_of(counts_[Level::Skipped], "check") + " skipped";
    if (counts_[Level::Problem] > 0)
      return invalid("{}{}", count_of(counts_[Level::Problem], "problem"), rest);
    if (!as_document) print("No problems" + rest + ".\n");
    return {};
  }

 private:
  const Session& session_;
  Json::Array clusters_;
  std::map<Level, size_t> counts_;
};

}  // namespace

Result<void> run_doctor(Session& session) {
  const Options& options = session.options;
  Report report(session);
  const auto missing =
      TRY(unserved(session.hub, {kinds::kWorkload, kinds::kLocalQueue, kinds::kClusterQueue,
                                 kinds::kResourceFlavor, kinds::kAdmissionCheck,
                                 kinds::kMultiKueueCluster, kinds::kMultiKueueConfig}));
  if (!missing.empty()) {
    report.add("hub", {missing_crds(missing)});
    return report.conclude();
  }
  const std::vector<MultiKueueCluster> workers = TRY(session.workers());
  if (!options.worker_context.empty() && workers.size() != 1)
    return invalid("--worker-context is for one worker; name it");
  const HubSetup hub = TRY(HubSetup::read(session.hub, options.ns));

  const DaemonState manager = read_manager_state(session);
  Findings findings{{Level::Ok, "It has the CRDs"},
                    diagnose_daemon(manager, manager.config ? "manager" : "manager or Kueue",
                                    options.system_namespace, session.now())};
  append(findings, check_api_services(session.hub, "kferry-manager"));
  append(findings, diagnose_hub(hub));
  append(findings, diagnose_redispatch(hub, "kubectl" + session.kubectl_flags()));
  append(findings, check_kueue_features(session.hub, options.system_namespace, options.ns,
                                        {.our_config = manager.config, .configs = hub.configs}));
  report.add("hub", findings);
  const Config config = manager.config.value_or(default_chart_config());
  for (const MultiKueueCluster& worker : workers)
    report.add(worker.meta.key.name, WorkerChecker(session, worker, hub, config).run());
  return report.conclude();
}

}  // namespace kferry::kubectl
