#include "common/kube/kubeconfig.h"

#include <gmock/gmock.h>

#include <fstream>

#include "common/api/testing/objects.h"
#include "common/api/text.h"

namespace kferry::kube {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kPem = "-----BEGIN CERTIFICATE-----\n";

std::string kubeconfig(std::string_view cluster_changes, std::string_view user_changes) {
  Json file = testing::yaml(R"(
current-context: x
contexts: [{name: other, context: {cluster: none}}, {name: x, context: {cluster: c, user: u, namespace: ns}}]
clusters: [{name: c, cluster: {server: "https://w.example/prefix/"}}]
users: [{name: u, user: {token: "s3cret\n"}}])");
  Json& cluster = file.edit("clusters").edit_items()[0].edit("cluster");
  cluster.edit("certificate-authority-data") = base64_encode(kPem);
  cluster = testing::with(cluster, cluster_changes);
  Json& user = file.edit("users").edit_items()[0].edit("user");
  user = testing::with(user, user_changes);
  return file.dump();
}

TEST(Kubeconfig, ReadsTheCurrentContext) {
  EXPECT_EQ(parse_untrusted_kubeconfig(kubeconfig("tls-server-name: api", "")),
            (Credentials{.server = "https://w.example:443/prefix",
                         .tls_server_name = "api",
                         .ca_pem = std::string(kPem),
                         .token = "s3cret",
                         .default_namespace = "ns"}));
}

TEST(Kubeconfig, OneFromASecretCannotReachOutsideItself) {
  const std::array<const char*, 3> cases[] = {
      {"insecure-skip-tls-verify: true", "", "cluster.insecure-skip-tls-verify"},
      {"certificate-authority: /some/file", "", "cluster.certificate-authority"},
      {"server: http://w.example", "", "cluster.server"},
      {"", "tokenFile: /some/file", "user.tokenFile"},
      {"", "client-key: /some/file", "user.client-key"},
      {"", "exec: {command: sh}", "user.exec"},
      {"", "auth-provider: {name: oidc}", "user.auth-provider"},
  };
  for (const auto& [cluster, user, field] : cases) {
    const Result<Credentials> parsed = parse_untrusted_kubeconfig(kubeconfig(cluster, user));
    ASSERT_FALSE(parsed) << field;
    EXPECT_EQ(parsed.error().kind, Failure::Rejected);
    EXPECT_THAT(parsed.error().message, HasSubstr(field));
  }
}

TEST(Kubeconfig, ABrokenOneSaysWhatIsWrongAndNoSecret) {
  const std::pair<std::string, const char*> cases[] = {
      {"s3cret", "defines no context"},
      {kubeconfig("server: null", ""), "cluster.server: is not set"},
      {kubeconfig("server: 'https://me:s3cret@w.example'", ""), "must not hold a user"},
      {kubeconfig("server: 'file:///s3cret'", ""), "must be an https URL"},
      {kubeconfig("certificate-authority-data: s3cret", ""), "certificate-authority-data is not"},
      {kubeconfig("", R"(token: "s3cret\r\nX: y")"), "control characters"},
      {kubeconfig("", "client-key-data: " + base64_encode(kPem)), "must come together"},
      {kubeconfig("", "password: s3cret"), "user.password is not supported"},
  };
  for (const auto& [text, want] : cases) {
    const Result<Credentials> parsed = parse_untrusted_kubeconfig(text);
    ASSERT_FALSE(parsed) << want;
    EXPECT_THAT(parsed.error().message, HasSubstr(want));
    EXPECT_THAT(parsed.error().message, Not(HasSubstr("s3cret")));
  }
}

class KubeconfigFiles : public ::testing::Test {
 protected:
  KubeconfigFiles() { std::filesystem::create_directories(folder); }
  ~KubeconfigFiles() override { std::filesystem::remove_all(folder); }

  std::string save(const std::string& name, std::string_view text) const {
    std::ofstream(folder / name) << text;
    return folder / name;
  }

  const std::filesystem::path folder = fmt::format("{}kferry-{}", ::testing::TempDir(), getpid());
};

TEST_F(KubeconfigFiles, PathsAreRelativeToTheFileAndTheFirstFileWins) {
  save("token", "from-file\n");
  const std::string first = save("a", "users: [{name: u, user: {tokenFile: token}}]");
  const std::string second = save("b", kubeconfig("", ""));
  EXPECT_EQ(load_kubeconfig(fmt::format("{}:{}/missing:{}", first, folder.string(), second))->token,
            "from-file");
  EXPECT_THAT(load_kubeconfig(second, "nope").error().message,
              HasSubstr("no context named \"nope\""));
  EXPECT_THAT(load_kubeconfig(first + "x").error().message, HasSubstr("No such file"));
}

TEST_F(KubeconfigFiles, InClusterCredentialsComeFromTheMountedAccount) {
  save("token", "t\n");
  save("ca.crt", kPem);
  setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
  setenv("KUBERNETES_SERVICE_PORT", "6443", 1);
  EXPECT_EQ(load_in_cluster(folder), (Credentials{.server = "https://[::1]:6443",
                                                  .ca_pem = std::string(kPem),
                                                  .token = "t",
                                                  .token_file = folder / "token"}));
  unsetenv("KUBERNETES_SERVICE_HOST");
  EXPECT_THAT(load_in_cluster(folder).error().message, HasSubstr("--kubeconfig"));
}

}  // namespace
}  // namespace kferry::kube
