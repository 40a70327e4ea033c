#include "manager/clusters/credentials.h"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "common/config/config.h"

namespace kferry::clusters {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class KubeconfigFolder : public ::testing::Test {
 protected:
  KubeconfigFolder() {
    config.credentials.folder = folder;
    save(folder / "plain", "token: inside");
    save(root / "allowed-not/plain", "token: outside");
  }
  ~KubeconfigFolder() override { fs::remove_all(root); }

  static void save(const fs::path& path, std::string_view user) {
    fs::create_directories(path.parent_path());
    std::ofstream(path) << "contexts: [{name: x, context: {cluster: c, user: u}}]\n"
                        << "clusters: [{name: c, cluster: {server: 'https://w.example'}}]\n"
                        << "users: [{name: u, user: {" << user << "}}]\n";
  }

  // The token, or the Active condition's reason and message.
  std::string read(const fs::path& location) const {
    const auto credentials =
        credentials_of({.source = MultiKueueCluster::Source::Path, .location = location}, nullptr,
                       nullptr, config);
    if (credentials) return credentials->token;
    return credentials.error().reason + ": " + credentials.error().message;
  }

  const fs::path root = fmt::format("{}kferry-{}", ::testing::TempDir(), getpid());
  const fs::path folder = root / "allowed";
  Config config;
};

TEST_F(KubeconfigFolder, AFileInItIsReadByAnyOfItsNames) {
  fs::create_directory_symlink(folder, root / "link");
  for (const fs::path& allowed : {folder, folder / "", root / "link"}) {
    config.credentials.folder = allowed;
    for (const fs::path& location : {folder / "plain", fs::path("plain"),
                                     folder / "../allowed/./plain", root / "link/plain"}) {
      EXPECT_EQ(read(location), "inside") << allowed << location;
    }
  }
}

TEST_F(KubeconfigFolder, AMountedSecretIsFollowedThroughItsLinks) {
  fs::create_symlink("..data/worker", folder / "worker");
  for (const std::string version : {"one", "two"}) {
    save(folder / (".." + version) / "worker", "token: " + version);
    fs::create_directory_symlink(".." + version, folder / "..new");
    fs::rename(folder / "..new", folder / "..data");
    EXPECT_EQ(read(folder / "worker"), version);
  }
}

TEST_F(KubeconfigFolder, NothingOutsideItIsReadOrSaidToExist) {
  fs::create_symlink("../allowed-not/plain", folder / "file-link");
  fs::create_directory_symlink(root / "allowed-not", folder / "folder-link");
  for (const fs::path& location :
       {root / "allowed-not/plain", root / "allowed-not/missing", root / "allowed-not/plain/below",
        fs::path("../allowed-not/plain"), folder / "file-link", folder / "folder-link/plain",
        folder / "folder-link/missing"}) {
    EXPECT_THAT(read(location), StartsWith("InsecureKubeConfig")) << location;
    EXPECT_THAT(read(location), HasSubstr("kferry.credentials.kubeconfigFolder"));
  }
}

TEST_F(KubeconfigFolder, WhatIsNoOrdinaryFileIsRefusedWithoutWaiting) {
  ASSERT_EQ(mkfifo((folder / "fifo").c_str(), 0600), 0);
  fs::create_symlink("loop", folder / "loop");
  save(folder / "large", "");
  fs::resize_file(folder / "large", 5 << 20);
  const std::pair<const char*, const char*> cases[] = {
      {"fifo", "it is not a regular file"},     {".", "it is not a regular file"},
      {"missing", "No such file or directory"}, {"loop", "Too many levels of symbolic links"},
      {"large", "it is larger than 4 MiB"},
  };
  for (const auto& [name, why] : cases) {
    EXPECT_EQ(read(name), fmt::format("BadKubeConfig: file {}: {}", (folder / name).string(), why));
  }
}

TEST_F(KubeconfigFolder, AFileIsTrustedNoMoreThanASecret) {
  for (const char* user : {"tokenFile: plain", "exec: {command: login}"}) {
    save(folder / "worker", user);
    EXPECT_THAT(read("worker"), StartsWith("InsecureKubeConfig"));
    EXPECT_THAT(read("worker"), HasSubstr(std::string("user.").append(user, 4)));
  }
}

}  // namespace
}  // namespace kferry::clusters
