#include "manager/kubectl/cli/session.h"

#include <algorithm>
#include <cstdlib>

#include "common/base/text.h"
#include "common/base/yaml.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {
namespace {

constexpr Duration kNoLimit = 24h * 365;

// Files separated by colons.
std::string kubeconfig_paths(const Options& options) {
  if (!options.kubeconfig.empty()) return options.kubeconfig;
  const char* listed = std::getenv("KUBECONFIG");
  if (listed != nullptr && *listed != '\0') return listed;
  const char* home = std::getenv("HOME");
  return fmt::format("{}/.kube/config", home != nullptr ? home : "");
}

Result<kube::Credentials> load_credentials(const Options& options) {
  const std::string paths = kubeconfig_paths(options);
  std::error_code ignored;
  const bool in_pod = options.kubeconfig.empty() && options.context.empty() &&
                      options.user.empty() && std::getenv("KUBECONFIG") == nullptr &&
                      std::getenv("KUBERNETES_SERVICE_HOST") != nullptr &&
                      !std::filesystem::exists(paths, ignored);
  kube::Credentials credentials =
      TRY(in_pod ? kube::load_in_cluster()
                 : kube::load_kubeconfig(paths, options.context, options.user));
  if (options.as_user.empty() && !options.as_groups.empty())
    return invalid("--as-group needs --as");
  // They go into headers, where a line break would start another.
  const std::string in_headers = options.token + options.as_user + join(options.as_groups, "");
  if (printable(in_headers) != in_headers)
    return invalid("--token, --as and --as-group cannot hold control characters");
  credentials.as_user = options.as_user;
  credentials.as_groups = options.as_groups;
  if (options.token.empty()) return credentials;
  // A client certificate would win over the token.
  credentials.certificate_pem = credentials.key_pem = "";
  credentials.token_file.clear();
  credentials.exec.reset();
  credentials.token = options.token;
  return credentials;
}

std::string namespace_of(const Options& options, const kube::Credentials& credentials) {
  if (!options.ns.empty()) return options.ns;
  return credentials.default_namespace.empty() ? "default" : credentials.default_namespace;
}

}  // namespace

Result<std::unique_ptr<Session>> Session::open(const Options& options) {
  for (const std::string& ns : {options.ns, options.system_namespace, options.worker_namespace}) {
    if (!ns.empty() && !is_dns_label(ns)) return invalid("no namespace can be named \"{}\"", ns);
  }
  const Duration limit = TRY(parse_limit("--request-timeout", options.request_timeout));
  return std::make_unique<Session>(options, TRY(load_credentials(options)), limit);
}

Session::Session(const Options& its_options, kube::Credentials credentials,
                 Duration request_timeout)
    : options(its_options),
      style(style_of_output()),
      ns(namespace_of(options, credentials)),
      hub(loop, std::move(credentials), "the hub", request_timeout) {}

Result<std::unique_ptr<Server>> Session::connect(const std::string& context, std::string name) {
  kube::Credentials credentials = TRY(kube::load_kubeconfig(kubeconfig_paths(options), context));
  return std::make_unique<Server>(loop, std::move(credentials), std::move(name), hub.timeout());
}

std::string Session::kubectl_flags() const {
  std::string flags;
  for (const auto& [flag, value] : {std::pair{"--context", &options.context},
                                    {"--user", &options.user},
                                    {"--as", &options.as_user}}) {
    if (!value->empty()) flags += fmt::format(" {} {}", flag, shell_word(*value));
  }
  return flags;
}

Result<MultiKueueCluster> Session::worker(const std::string& name) {
  const Json cluster =
      TRY(is_dns_name(name) ? hub.find(kinds::kMultiKueueCluster, {.name = name}) : Json());
  if (cluster.is_null())
    return invalid("the hub has no worker \"{}\"; `kubectl kferry status` lists them", name);
  return MultiKueueCluster::decode(cluster);
}

Result<std::vector<MultiKueueCluster>> Session::workers() {
  if (options.arguments.empty()) {
    return hub.list<MultiKueueCluster>(
        {.kind = &kinds::kMultiKueueCluster, .label = options.selector});
  }
  if (!options.selector.empty()) return invalid("give names or a selector, not both");
  std::vector<MultiKueueCluster> found;
  found.reserve(options.arguments.size());
  for (const std::string& name : options.arguments) found.push_back(TRY(worker(name)));
  return found;
}

Result<std::vector<MultiKueueCluster>> Session::chosen_workers() {
  if (options.arguments.empty() && options.selector.empty())
    return invalid("name a worker, or select some with -l");
  std::vector<MultiKueueCluster> found = TRY(workers());
  if (found.empty()) return invalid("no worker matches {}", options.selector);
  return found;
}

Result<Duration> Session::timeout(std::string_view by_default) const {
  return parse_limit("--timeout", options.timeout.empty() ? by_default : options.timeout);
}

Result<void> Session::write(Server& server, Action action) const {
  if (options.dry_run == "client") return {};
  // The server ignores the query of a deletion that has a body.
  if (options.is_dry_run() && action.verb == Action::Verb::Delete)
    action.body.edit("dryRun").push("All");
  kube::Request request = kube::request_for(action);
  if (options.is_dry_run()) request.path += "?dryRun=All";
  const std::string doing =
      fmt::format("{} {} {}", action.intent, action.kind->name, action.key.text());
  TRY(server.call(std::move(request), doing));
  return {};
}

void Session::report_write(const Server& server, const Kind& kind, const Key& key,
                           std::string_view outcome) const {
  if (options.wants_document()) return;
  const std::string& worker = options.arguments.front();
  const std::string line = fmt::format("{:{}}   {}/{} {}{}", &server == &hub ? "hub" : worker,
                                       std::max<size_t>(worker.size(), 3), lowercase(kind.name),
                                       key.name, outcome, options.dry_run_remark());
  print(printable(line) + "\n");
}

Action annotate(const Kind& kind, const Key& key, Json annotations) {
  Json changes;
  changes.edit_at("metadata.annotations") = std::move(annotations);
  return {Action::Verb::Patch, &kind, key, std::move(changes), "annotate"};
}

Result<std::string> own_name(Server& hub) {
  static constexpr Kind kReview{"authentication.k8s.io", "v1", "SelfSubjectReview",
                                "selfsubjectreviews"};
  const Json review = TRY(
      hub.call(kube::request_for(create(kReview, new_object(kReview, {}), "")), "ask who you are"));
  return review.at("status.userInfo.username").str();
}

std::vector<std::string> context_names(const Options& options) {
  std::vector<std::string> names;
  for (const std::string& path : split(kubeconfig_paths(options), ':')) {
    const Json root = parse_yaml(kube::read_file(path).value_or("")).value_or(YamlDocument{}).root;
    for (const Json& context : root["contexts"].items()) {
      if (std::ranges::count(names, context["name"].str()) == 0)
        names.push_back(context["name"].str());
    }
  }
  return names;
}

std::string current_context(const Options& options) {
  std::string name = options.context;
  for (const std::string& path : split(kubeconfig_paths(options), ':')) {
    const Json root = parse_yaml(kube::read_file(path).value_or("")).value_or(YamlDocument{}).root;
    if (name.empty()) name = root["current-context"].str();
  }
  return name;
}

Result<Duration> parse_limit(std::string_view flag, std::string_view text) {
  const Duration limit = TRY(within(
      flag, parse_duration(parse_integer(text) ? fmt::format("{}s", text) : std::string(text))));
  return limit > Duration{} ? limit : kNoLimit;
}

}  // namespace kferry::kubectl
