// Finds out where an API server is and how to authenticate to it.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/json.h"

namespace kferry {
struct ExecPlugin;
}

namespace kferry::kube {

// A program that prints a token or a client certificate, as an ExecCredential.
struct ExecCommand {
  std::string program;  // Looked up in $PATH if it has no slash.
  std::vector<std::string> args;
  std::map<std::string, std::string> env;  // On top of our own.
  std::string api_version;

  bool operator==(const ExecCommand&) const = default;
};

struct Credentials {
  std::string server;  // Scheme, authority and any path prefix, without a trailing slash.
  std::string tls_server_name;
  std::string proxy_url;
  std::string ca_pem;  // If set, the only authorities that are trusted.
  bool skip_verification = false;
  std::string certificate_pem;
  std::string key_pem;
  std::string token;
  std::filesystem::path token_file;  // Read again now and then, as such tokens are rotated.
  std::optional<ExecCommand> exec;
  std::string default_namespace;
  // Whom to impersonate.
  std::string as_user;
  std::vector<std::string> as_groups;

  bool operator==(const Credentials&) const = default;
};

// A worker's kubeconfig. Whoever wrote it must not be able to make us read a local file, skip
// verification or run a program that is not `allowed`, so such fields are refused by name, as
// Failure::Rejected.
Result<Credentials> parse_untrusted_kubeconfig(std::string_view text,
                                               const std::vector<ExecPlugin>& allowed);

// Reads kubeconfig files, given as a list separated by colons in which the first to define a name
// wins. An empty context means the current one, and an empty user that of the context.
Result<Credentials> load_kubeconfig(std::string_view paths, std::string_view context = "",
                                    std::string_view user = "");
// One that has only these credentials, under that name.
Json kubeconfig_of(const std::string& name, const Credentials& credentials);

constexpr std::string_view kServiceAccountFolder = "/var/run/secrets/kubernetes.io/serviceaccount";

// The ServiceAccount that is mounted in `folder`, and the server named by the environment.
Result<Credentials> load_in_cluster(const std::filesystem::path& folder = kServiceAccountFolder);

// The flag if it is set, else $KUBECONFIG, else in-cluster.
Result<Credentials> find_credentials(std::string_view kubeconfig_flag);

Result<std::string> read_file(const std::filesystem::path& path);
Result<std::string> read_token(const std::filesystem::path& path);

}  // namespace kferry::kube
