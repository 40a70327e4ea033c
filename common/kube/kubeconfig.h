// Finds out where an API server is and how to authenticate to it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "common/api/result.h"

namespace kferry::kube {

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
  std::string default_namespace;

  bool operator==(const Credentials&) const = default;
};

// A kubeconfig out of a Secret. Whoever wrote it must not be able to make us read a local file,
// run a program or skip verification, so such fields are refused by name, as Failure::Rejected.
Result<Credentials> parse_untrusted_kubeconfig(std::string_view text);

// Reads kubeconfig files, given as a list separated by colons in which the first to define a name
// wins. An empty context means the current one.
Result<Credentials> load_kubeconfig(std::string_view paths, std::string_view context = "");

constexpr std::string_view kServiceAccountFolder = "/var/run/secrets/kubernetes.io/serviceaccount";

// The ServiceAccount that is mounted in `folder`, and the server named by the environment.
Result<Credentials> load_in_cluster(const std::filesystem::path& folder = kServiceAccountFolder);

// The flag if it is set, else $KUBECONFIG, else in-cluster.
Result<Credentials> find_credentials(std::string_view kubeconfig_flag);

Result<std::string> read_file(const std::filesystem::path& path);
Result<std::string> read_token(const std::filesystem::path& path);

}  // namespace kferry::kube
