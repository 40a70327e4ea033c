#include "common/kube/credentials/kubeconfig.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <ranges>

#include "common/base/text.h"
#include "common/base/yaml.h"
#include "common/kube/credentials/exec_plugin.h"
#include "common/kube/credentials/url.h"

namespace kferry::kube {
namespace {

namespace fs = std::filesystem;

// A kubeconfig file, or a part of one.
struct Entry {
  Json json;
  fs::path folder;  // Relative paths in the file start here.
};

struct Selection {
  Entry cluster;
  Entry user;
  std::string default_namespace;
};

Result<Entry> find_entry(const std::vector<Entry>& files, std::string_view what, const Json& name) {
  for (const Entry& file : files) {
    for (const Json& each : file.json[fmt::format("{}s", what)].items()) {
      if (each["name"] == name) return Entry{each[what], file.folder};
    }
  }
  return invalid("there is no {} named {}", what, bounded(name.dump(), 100));
}

Result<Selection> select(const std::vector<Entry>& files, Json context_name,
                         std::string_view user = "") {
  for (const Entry& file : files) {
    if (context_name.empty()) context_name = file.json["current-context"];
  }
  if (context_name.empty()) {
    const Json::Array& contexts = files.front().json["contexts"].items();
    if (contexts.empty()) return invalid("it defines no context; is it a kubeconfig?");
    if (contexts.size() > 1) return invalid("current-context is not set, and there are several");
    context_name = contexts.front()["name"];
  }
  const Json context = TRY(find_entry(files, "context", context_name)).json;
  Selection selection{.default_namespace = context["namespace"].str()};
  selection.cluster = TRY(find_entry(files, "cluster", context["cluster"]));
  const Json user_name = user.empty() ? context["user"] : user;
  if (!user_name.empty()) selection.user = TRY(find_entry(files, "user", user_name));
  return selection;
}

// The PEM text of `field`, given inline as `<field>-data` or as a path.
Result<std::string> read_pem(const Entry& entry, std::string_view field) {
  const std::string inline_field = fmt::format("{}-data", field);
  Result<std::string> pem;
  if (!entry.json[inline_field].empty()) {
    pem = base64_decode(entry.json[inline_field].str()).value_or("");
    if (!pem->contains("-----BEGIN")) return invalid("{} is not PEM in base64", inline_field);
  } else if (!entry.json[field].empty()) {
    pem = read_file(entry.folder / entry.json[field].str());
    if (!pem) return within(field, pem.error());
  }
  return pem;
}

Result<std::string> checked_token(std::string_view token) {
  constexpr std::string_view kSpace = " \t\r\n";
  token.remove_prefix(std::min(token.find_first_not_of(kSpace), token.size()));
  token = token.substr(0, token.find_last_not_of(kSpace) + 1);
  // It goes into a header, where a line break would start another.
  if (printable(token) != token) return invalid("the token holds control characters");
  return std::string(token);
}

// A field of another type would read as unset, and the connection be made without it.
Result<void> check_fields(const Json& cluster, const Json& user) {
  for (const char* field :
       {"auth-provider", "username", "password", "as", "as-uid", "as-groups", "as-user-extra"}) {
    if (!user[field].empty()) {
      return invalid("user.{} is not supported; use a token, a client certificate or exec", field);
    }
  }
  const auto mistyped = [](const Json& value) { return !value.empty() && !value.is_string(); };
  for (const char* field : {"server", "tls-server-name", "proxy-url", "certificate-authority"}) {
    if (mistyped(cluster[field])) return invalid("cluster.{} must be text", field);
  }
  for (const char* field : {"token", "tokenFile", "client-certificate", "client-key"}) {
    if (mistyped(user[field])) return invalid("user.{} must be text; put it in quotes", field);
  }
  const std::string name = lowercase(cluster["tls-server-name"].str());
  const std::string_view alphabet = std::ranges::count(name, ':') > 1
                                        ? "0123456789abcdef:."
                                        : "0123456789abcdefghijklmnopqrstuvwxyz-_.";
  if (name.find_first_not_of(alphabet) != std::string::npos) {
    return invalid("cluster.tls-server-name must be a host name or an address, without a port");
  }
  return {};
}

Result<Credentials> resolve(const Selection& selection) {
  const Json& cluster = selection.cluster.json;
  const Json& user = selection.user.json;
  TRY(check_fields(cluster, user));
  const ServerUrl server = TRY(within("cluster.server", ServerUrl::parse(cluster["server"].str())));
  const Result<std::string> proxy =
      cluster["proxy-url"].empty() ? "" : parse_proxy_url(cluster["proxy-url"].str());
  if (!proxy) return within("cluster.proxy-url", proxy.error());
  Credentials credentials{.server = server.text(),
                          .tls_server_name = cluster["tls-server-name"].str(),
                          .proxy_url = *proxy,
                          .skip_verification = cluster["insecure-skip-tls-verify"].flag(),
                          .default_namespace = selection.default_namespace};
  credentials.ca_pem = TRY(read_pem(selection.cluster, "certificate-authority"));
  credentials.certificate_pem = TRY(read_pem(selection.user, "client-certificate"));
  credentials.key_pem = TRY(read_pem(selection.user, "client-key"));
  if (user["tokenFile"].empty()) {
    credentials.token = TRY(checked_token(user["token"].str()));
  } else {
    credentials.token_file = selection.user.folder / user["tokenFile"].str();
    credentials.token = TRY(read_token(credentials.token_file));
  }
  if (credentials.certificate_pem.empty() != credentials.key_pem.empty()) {
    return invalid("client-certificate and client-key must come together");
  }
  // As with kubectl, a credential in the file itself comes first.
  if (!user["exec"].empty() && credentials.token.empty() && credentials.key_pem.empty()) {
    credentials.exec = TRY(read_exec(user["exec"], cluster, credentials.ca_pem));
    std::string& program = credentials.exec->program;
    if (program.contains('/')) program = selection.user.folder / program;
  }
  return credentials;
}

std::unexpected<Error> refuse(std::string_view field, std::string_view why) {
  return std::unexpected(
      Error{Failure::Rejected, fmt::format("{} is not allowed here: it would {}", field, why)});
}

}  // namespace

Result<std::string> read_file(const fs::path& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  std::string text;
  std::array<char, 16384> chunk{};
  for (size_t size = 1; file && size > 0 && text.size() <= YamlDocument::kMaxBytes;) {
    size = std::fread(chunk.data(), 1, chunk.size(), file.get());
    text.append(chunk.data(), size);
  }
  if (!file || std::ferror(file.get()) != 0) {
    return invalid("cannot read {}: {}", path.string(), std::strerror(errno));
  }
  if (text.size() > YamlDocument::kMaxBytes) {
    return invalid("{} is larger than {} MiB", path.string(), YamlDocument::kMaxBytes >> 20);
  }
  return text;
}

Result<std::string> read_token(const fs::path& path) { return checked_token(TRY(read_file(path))); }

Result<Credentials> parse_untrusted_kubeconfig(std::string_view text,
                                               const std::vector<ExecPlugin>& allowed) {
  YamlDocument document = TRY(parse_yaml(text));
  const Selection selection = TRY(select({Entry{.json = std::move(document.root)}}, {}));
  const Json& cluster = selection.cluster.json;
  const Json& user = selection.user.json;
  if (cluster["insecure-skip-tls-verify"].flag()) {
    return refuse("cluster.insecure-skip-tls-verify", "skip verification");
  }
  if (lowercase(cluster["server"].str()).starts_with("http:")) {
    return refuse("an http:// cluster.server", "send credentials in the clear");
  }
  if (!cluster["certificate-authority"].empty()) {
    return refuse("cluster.certificate-authority", "read a local file");
  }
  for (const std::string field : {"client-certificate", "client-key", "tokenFile"}) {
    if (!user[field].empty()) return refuse("user." + field, "read a local file");
  }
  if (!user["auth-provider"].empty()) return refuse("user.auth-provider", "run a program");
  const std::string program =
      user["exec"].empty() ? "" : TRY(allowed_program(user["exec"], allowed));
  Credentials credentials = TRY(resolve(selection));
  if (credentials.exec) credentials.exec->program = program;
  return credentials;
}

Result<Credentials> load_kubeconfig(std::string_view paths, std::string_view context,
                                    std::string_view user) {
  const std::string where = fmt::format("kubeconfig {}", paths);
  std::vector<Entry> files;
  for (const auto part : std::views::split(paths, ':')) {
    const fs::path path(part.begin(), part.end());
    std::error_code ignored;
    if (paths.contains(':') && !fs::exists(path, ignored)) continue;
    const std::string text = TRY(within("kubeconfig", read_file(path)));
    YamlDocument document = TRY(within("kubeconfig " + path.string(), parse_yaml(text)));
    files.push_back({std::move(document.root), path.parent_path()});
  }
  if (files.empty()) return invalid("{}: no such file", where);
  const Selection selection = TRY(within(where, select(files, context, user)));
  Credentials credentials = TRY(within(where, resolve(selection)));
  return credentials;
}

Json kubeconfig_of(const std::string& name, const Credentials& credentials) {
  Json cluster = Json::object({{"server", credentials.server}})
                     .set_nonempty("certificate-authority-data", base64_encode(credentials.ca_pem))
                     .set_nonempty("tls-server-name", credentials.tls_server_name)
                     .set_nonempty("proxy-url", credentials.proxy_url);
  if (credentials.skip_verification) cluster.edit("insecure-skip-tls-verify") = true;
  Json user =
      Json::object()
          .set_nonempty("token", credentials.token)
          .set_nonempty("tokenFile", credentials.token_file.empty()
                                         ? ""
                                         : fs::absolute(credentials.token_file).string())
          .set_nonempty("client-certificate-data", base64_encode(credentials.certificate_pem))
          .set_nonempty("client-key-data", base64_encode(credentials.key_pem))
          .set_nonempty("as", credentials.as_user)
          .set_nonempty("as-groups", Json::of(credentials.as_groups));
  if (const std::optional<ExecCommand>& exec = credentials.exec) {
    const std::string& program = exec->program;
    user.edit("exec") =
        Json::object({{"apiVersion", exec->api_version},
                      {"command", program.contains('/') ? fs::absolute(program).string() : program},
                      {"args", Json::of(exec->args)},
                      {"interactiveMode", "Never"},
                      {"provideClusterInfo", true}});
    for (const auto& [variable, value] : exec->env)
      user.edit_at("exec.env").push(Json::object({{"name", variable}, {"value", value}}));
  }
  const auto only = [&](const char* what, Json entry) {
    return Json::array({Json::object({{"name", name}, {what, std::move(entry)}})});
  };
  return Json::object(
      {{"apiVersion", "v1"},
       {"kind", "Config"},
       {"clusters", only("cluster", std::move(cluster))},
       {"users", only("user", std::move(user))},
       {"contexts", only("context", Json::object({{"cluster", name}, {"user", name}}))},
       {"current-context", name}});
}

Result<Credentials> load_in_cluster(const fs::path& folder) {
  const char* host = std::getenv("KUBERNETES_SERVICE_HOST");
  const char* port = std::getenv("KUBERNETES_SERVICE_PORT");
  if (host == nullptr || port == nullptr) {
    return invalid("no cluster to talk to: pass --kubeconfig, set KUBECONFIG, or run in a Pod");
  }
  const std::string token = TRY(within("in-cluster credentials", read_token(folder / "token")));
  const std::string ca = TRY(within("in-cluster credentials", read_file(folder / "ca.crt")));
  const bool ipv6 = std::string_view(host).contains(':');
  return Credentials{.server = ipv6 ? fmt::format("https://[{}]:{}", host, port)
                                    : fmt::format("https://{}:{}", host, port),
                     .ca_pem = ca,
                     .token = token,
                     .token_file = folder / "token",
                     .default_namespace = read_token(folder / "namespace").value_or("")};
}

Result<Credentials> find_credentials(std::string_view kubeconfig_flag) {
  if (!kubeconfig_flag.empty()) return load_kubeconfig(kubeconfig_flag);
  const char* variable = std::getenv("KUBECONFIG");
  return variable != nullptr && *variable != '\0' ? load_kubeconfig(variable) : load_in_cluster();
}

}  // namespace kferry::kube
