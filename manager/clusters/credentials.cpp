#include "manager/clusters/credentials.h"
#include <algorithm>

#include <fcntl.h>

#include <boost/beast/core/file_posix.hpp>
#include <cerrno>
#include <cstring>

#include "common/base/text.h"

namespace kferry::clusters {
namespace {

namespace fs = std::filesystem;

bool is_under(const fs::path& folder, const fs::path& path) {
  const fs::path way = path.lexically_relative(folder);
  return !folder.empty() && !way.empty() && *way.begin() != "..";
}

Result<std::string> read_under(const fs::path& folder, const fs::path& path) {
  // Holds on to the file without opening it, which could block or set off a device. What is checked
  // is then what is read, however its links are swapped meanwhile.
  boost::beast::file_posix pinned;
  pinned.native_handle(open(path.c_str(), O_PATH | O_CLOEXEC));
  const int error = pinned.is_open() ? 0 : errno;
  const std::string link = fmt::format("/proc/self/fd/{}", pinned.native_handle());
  std::error_code ignored;
  // Of a path outside, the answer does not even tell whether it exists.
  fs::path real =
      error == 0 ? fs::read_symlink(link, ignored) : fs::weakly_canonical(path, ignored);
  if (real.empty() && error != 0) real = path.lexically_normal();
  if (!is_under(fs::weakly_canonical(folder, ignored), real)) {
    return std::unexpected(
        Error{Failure::Rejected,
              fmt::format("the location is not allowed: it leads out of {}, the manager's "
                          "kferry.credentials.kubeconfigFolder",
                          folder.string())});
  }
  if (error != 0) return invalid("{}", std::strerror(error));
  if (!fs::is_regular_file(link, ignored)) return invalid("it is not a regular file");
  Result<std::string> text = kube::read_file(link);
  if (!text) {
    std::string& message = text.error().message;
    if (const size_t at = message.find(link); at != std::string::npos) {
      message.replace(at, link.size(), "it");
    }
  }
  return text;
}

std::unexpected<ActiveCondition> inactive(std::string reason, std::string message) {
  return std::unexpected(ActiveCondition{false, std::move(reason), std::move(message)});
}

std::expected<kube::Credentials, ActiveCondition> parse(std::string_view where,
                                                        const Result<std::string>& text,
                                                        const CredentialsConfig& config) {
  Result<kube::Credentials> credentials =
      text ? kube::parse_untrusted_kubeconfig(*text, config.exec_plugins)
           : std::unexpected(text.error());
  if (credentials) return std::move(*credentials);
  const Error& error = credentials.error();
  return inactive(error.kind == Failure::Rejected ? "InsecureKubeConfig" : "BadKubeConfig",
                  fmt::format("{}: {}", where, error.message));
}

// The profile says where the cluster is. What is run, and with what, only the configuration does.
std::expected<kube::Credentials, ActiveCondition> credentials_in(const ClusterProfile* profile,
                                                                 const std::string& where,
                                                                 const CredentialsConfig& config) {
  if (!config.reads_profiles)
    return inactive("MultiKueueClusterProfileFeatureDisabled",
                    "The feature gate MultiKueueClusterProfile is off");
  if (config.access_providers.empty())
    return inactive("BadClusterProfile",
                    "The manager has no multiKueue.clusterProfile.accessProviders");
  if (profile == nullptr) return inactive("BadClusterProfile", where + " not found");
  const auto provider = std::ranges::find_if(
      config.access_providers,
      [&](const AccessProvider& each) { return profile->clusters.contains(each.name); });
  if (provider == config.access_providers.end())
    return inactive(
        "BadClusterProfile",
        where + " lists none of the manager's multiKueue.clusterProfile.accessProviders");
  const std::string name = "profile";
  Json kubeconfig = Json::object({{"current-context", name}});
  const auto add = [&](const std::string& part, Json value) {
    kubeconfig.edit(part + "s").push(Json::object({{"name", name}, {part, std::move(value)}}));
  };
  Json cluster = Json::object();
  for (const char* field : {"server", "certificate-authority-data", "proxy-url", "extensions"})
    cluster.set_nonempty(field, profile->clusters.at(provider->name)[field]);
  add("cluster", std::move(cluster));
  add("user", Json::object({{"exec", provider->exec}}));
  add("context", Json::object({{"cluster", name}, {"user", name}}));
  const Json& exec = provider->exec;
  Result<kube::Credentials> credentials = kube::parse_untrusted_kubeconfig(
      kubeconfig.dump(), {{.name = exec["command"].str(),
                           .command = exec["command"].str(),
                           .args = exec["args"].strings(),
                           .allowed_env = exec["env"].strings_under("name")}});
  if (credentials) return std::move(*credentials);
  return inactive("BadRestConfig", fmt::format("{}: {}", where, credentials.error().message));
}

}  // namespace

std::expected<kube::Credentials, ActiveCondition> credentials_of(const MultiKueueCluster& cluster,
                                                                 const Secret* secret,
                                                                 const ClusterProfile* profile,
                                                                 const Config& config) {
  if (cluster.source == MultiKueueCluster::Source::ClusterProfile)
    return credentials_in(
        profile, fmt::format("ClusterProfile {}/{}", config.own_namespace, cluster.location),
        config.credentials);
  if (cluster.source == MultiKueueCluster::Source::Path) {
    const fs::path folder = config.credentials.folder;
    const fs::path path = folder / cluster.location;
    return parse("file " + bounded(path.string(), 500), read_under(folder, path),
                 config.credentials);
  }
  const std::string where = fmt::format("Secret {}/{}", config.own_namespace, cluster.location);
  if (secret == nullptr) return inactive("BadKubeConfig", where + " not found");
  const std::string_view text = secret->value("kubeconfig");
  if (text.empty()) {
    return inactive("BadKubeConfig", where + " has nothing under the key kubeconfig");
  }
  return parse(where, std::string(text), config.credentials);
}

}  // namespace kferry::clusters
