// The ways in which the hub can reach a worker and prove who it is, and how they are renewed.
#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "common/api/federation.h"
#include "common/base/text.h"
#include "e2e/harness/chart_values.h"
#include "e2e/harness/custom_resources.h"
#include "e2e/harness/gateway.h"
#include "e2e/harness/plugin.h"
#include "e2e/harness/quota_fixture.h"

namespace kferry::e2e {
namespace {

namespace fs = std::filesystem;

Check active() { return is_true(condition::kActive); }

Check fails_with(std::string_view words) {
  return is_false(condition::kActive, "ClientConnectionFailed") && says(condition::kActive, words);
}

Json kubeconfig(Json cluster, Json user) {
  Json file = yaml("contexts: [{name: x, context: {cluster: c, user: u}}]");
  file.edit("clusters").push(Json::object({{"name", "c"}, {"cluster", std::move(cluster)}}));
  file.edit("users").push(Json::object({{"name", "u"}, {"user", std::move(user)}}));
  return file;
}

Json token(std::string_view text) { return Json::object({{"token", text}}); }

Json with(Json object, std::string_view key, Json value) {
  object.edit(key) = std::move(value);
  return object;
}

// For what no watch reports.
void poll_until(std::string_view what, const std::function<bool()>& holds,
                Where where = Where::current()) {
  const SteadyTime limit = loop().now().steady + kPatience;
  while (!wait_until(holds, 20ms)) {
    if (loop().now().steady > limit) fail(fmt::format("Expected that {}", what), where);
  }
}

// Every secret in these tests has this word in it.
constexpr std::string_view kSecretWord = "s3cret";

// A base class, so that these are still there while the Fixture cleans up through them.
struct Surroundings {
  ~Surroundings() {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }

  std::optional<Gateway> gateway;
  fs::path folder;
};

class Credentials : protected Surroundings, public Fixture {
 protected:
  Credentials() {
    folder = fs::temp_directory_path() / scoped("credentials");
    gateway.emplace(worker1.credentials(), hub_user["token"].str());
  }

  void TearDown() override {
    for (const Ref& each : clusters) always(each, !says(condition::kActive, kSecretWord));
    if (const char* sandbox = std::getenv("KFERRY_SANDBOX_DIR")) {
      std::ifstream log(fs::path(sandbox) / "logs/hub-kferry-manager.log");
      EXPECT_TRUE(log.is_open());
      for (std::string line; std::getline(log, line);) {
        EXPECT_THAT(line, testing::Not(testing::HasSubstr(kSecretWord)));
      }
    }
    Fixture::TearDown();
  }

  Ref add_cluster(std::string_view name, const Json& cluster, const Json& user) {
    hub.create(kubeconfig_secret(name, kubeconfig(cluster, user).dump()));
    return clusters.emplace_back(hub.create(multikueue_cluster(name)));
  }

  Ref add_file_cluster(std::string_view name, const fs::path& path) {
    return clusters.emplace_back(hub.create(multikueue_cluster(name).with(
        "spec.clusterSource.kubeConfig",
        Json::object({{"location", path.string()}, {"locationType", "Path"}}))));
  }

  Json by_gateway() const {
    return Json::object(
        {{"server", fmt::format("https://127.0.0.1:{}{}/", gateway->port(), Gateway::kPrefix)},
         {"tls-server-name", Gateway::kName},
         {"certificate-authority-data", base64_encode(gateway->ca_pem())}});
  }

  // Replaces the file in one step.
  void save(const fs::path& name, std::string_view text) const {
    fs::create_directories((folder / name).parent_path());
    std::ofstream(folder / "draft") << text;
    fs::rename(folder / "draft", folder / name);
  }

  // `cluster` must be the hub's only way to worker-1.
  Ref start_job(const Ref& cluster) {
    eventually(cluster, active());
    add_queue(worker1);
    federate({.clusters = {cluster.key.name}});
    Ref train = submit(job("train"));
    await_running(await_copy(train));
    return train;
  }

  void finish_undisturbed(const Ref& train) {
    finish(train.on(worker1));
    eventually(train, complete());
    always(train.workload(), !is_true(condition::kEvicted));
    EXPECT_EQ(runs_of(train), 1);
    await_clean_workers();
  }

  const Json direct = kubeconfig_of(worker1)["clusters"].item(0)["cluster"];
  const Json hub_user = kubeconfig_of(worker1)["users"].item(0)["user"];
  std::vector<Ref> clusters;
};

TEST_F(Credentials, TheSignerMayBeTheLastOfThreeAndNoOtherAuthorityIsTrusted) {
  const auto trusting = [&](const std::string& pem) {
    return with(direct, "certificate-authority-data", base64_encode(pem));
  };
  const std::string others = hub.credentials().ca_pem + worker2.credentials().ca_pem;
  eventually(add_cluster("last", trusting(others + worker1.credentials().ca_pem), hub_user),
             active());
  // The manager does trust that signer for other clusters, and has connections open to the server.
  eventually(add_cluster("others", trusting(others), hub_user), fails_with("certificate"));
  eventually(add_cluster("none", trusting(""), hub_user), fails_with("certificate"));
}

TEST_F(Credentials, AServerNameAndAPathPrefixAreBothHonoured) {
  gateway->accept_only({"s3cret-one"});
  const Json user = token("s3cret-one");
  eventually(add_cluster("both", by_gateway(), user), active());
  eventually(add_cluster("no-name", with(by_gateway(), "tls-server-name", nullptr), user),
             fails_with("127.0.0.1"));
  const std::string bare = fmt::format("https://127.0.0.1:{}", gateway->port());
  eventually(add_cluster("no-prefix", with(by_gateway(), "server", bare), user), fails_with("502"));
  eventually(add_cluster("quoted", by_gateway(), token("s3cret-other")),
             fails_with("bad token **"));
}

TEST_F(Credentials, ATokenIsRotatedWhileAJobRuns) {
  disconnect(worker1);
  gateway->accept_only({"s3cret-old"});
  const Ref train = start_job(add_cluster("worker-1", by_gateway(), token("s3cret-old")));

  gateway->accept_only({"s3cret-new"});
  const Manifest rotated =
      kubeconfig_secret("worker-1", kubeconfig(by_gateway(), token("s3cret-new")).dump());
  hub.ref(kinds::kSecret, key_of(rotated.json)).patch(rotated.json.dump());
  poll_until("the new token is used", [&] { return gateway->has_accepted("s3cret-new"); });
  finish_undisturbed(train);
}

using HungWatch = Credentials;

TEST_F(HungWatch, KeepsItsWorkerInactiveAndDelaysNoOther) {
  disconnect(worker1);
  add_worker_queues();
  gateway->accept_only({"s3cret-one"});
  gateway->swallow_watches(true);
  const Ref hung = add_cluster("worker-1", by_gateway(), token("s3cret-one"));
  federate({.clusters = {hung.key.name, "worker-2"}});

  const Ref train = submit(job("train", {.script = "true"}));
  eventually(train, complete());
  currently(train.workload(), field("status.clusterName", "worker-2"));
  // So the Job did not wait for the watch to be given up.
  currently(hung, !fails_with("no answer"));
  eventually(hung, fails_with("no answer"));
  always(hung, !active());

  gateway->swallow_watches(false);
  eventually(hung, active());
}

TEST_F(Credentials, AClientCertificateIsPresented) {
  const auto user = [](const std::string& certificate, const std::string& key) {
    return Json::object({{"client-certificate-data", base64_encode(certificate)},
                         {"client-key-data", base64_encode(key)}});
  };
  const kube::Credentials& own = worker1.credentials();
  const kube::Credentials& foreign = worker2.credentials();
  eventually(add_cluster("own", direct, user(own.certificate_pem, own.key_pem)), active());
  eventually(add_cluster("foreign", direct, user(foreign.certificate_pem, foreign.key_pem)),
             fails_with("Unauthorized"));

  std::string encrypted = own.key_pem;
  encrypted.insert(encrypted.find('\n'),
                   fmt::format("\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{:032}\n", 0));
  eventually(add_cluster("encrypted", direct, user(own.certificate_pem, encrypted)),
             fails_with("key"));
}

TEST_F(Credentials, AProxyIsUsedAndItsPasswordNeverShown) {
  const ConnectProxy proxy(worker1.credentials(), "me:s3cret@1");
  // There is no way to this address but the proxy's tunnel.
  const auto [relay, relayed] = relayed_kubeconfig_of(worker1);
  relay.hang_up();
  const auto through = [&](std::string_view login) {
    return with(relayed["clusters"].item(0)["cluster"], "proxy-url",
                fmt::format("{}@127.0.0.1:{}", login, proxy.port()));
  };
  eventually(add_cluster("right", through("http://me:s3cret%401"), hub_user), active());
  eventually(add_cluster("wrong", through("http://me:s3cret"), hub_user), fails_with("407"));
  eventually(
      add_cluster("mistyped", through("htp://me:s3cret"), hub_user),
      is_false(condition::kActive, "BadKubeConfig") && says(condition::kActive, "proxy-url"));
}

TEST_F(Credentials, AWildcardInNoProxyIsReadAsKubectlReadsIt) {
  const ConnectProxy proxy(hub.credentials(), "me:s3cret");
  const std::string& server = hub.credentials().server;
  Json cluster = yaml("insecure-skip-tls-verify: true");
  // libcurl takes every name under localhost for the loopback address.
  cluster.edit("server") = "https://hub.localhost" + server.substr(server.rfind(':'));
  const ScratchFile file(kubeconfig(cluster, token("wrong")).dump());
  const auto error_with = [&](const std::string& no_proxy) {
    return Command({"env", "-u", "no_proxy", "-u", "https_proxy", "NO_PROXY=" + no_proxy,
                    fmt::format("HTTPS_PROXY=http://127.0.0.1:{}", proxy.port()), "kubectl-kferry",
                    "get", "--kubeconfig", file.path()})
        .wait()
        .err;
  };
  EXPECT_THAT(error_with("*.example.com"), testing::HasSubstr("407"));
  EXPECT_THAT(error_with("*.example.com,*.localhost"), testing::HasSubstr("Unauthorized"));
}

TEST_F(Credentials, AMountedFileIsReloadedWhileAJobRuns) {
  // As a kubelet updates a Secret's volume.
  const auto mount = [&](const std::string& version) {
    save(fmt::format("mounted/..{}/worker", version),
         kubeconfig(by_gateway(), token("s3cret-" + version)).dump());
    fs::create_directory_symlink(".." + version, folder / "link");
    fs::rename(folder / "link", folder / "mounted/..data");
    gateway->accept_only({"s3cret-" + version});
  };
  mount("old");
  fs::create_symlink("..data/worker", folder / "mounted/worker");
  save("beside", kubeconfig(direct, hub_user).dump());
  save("mounted/reads", kubeconfig(direct, yaml("tokenFile: worker")).dump());
  restart_with(manager, fmt::format("kferry: {{credentials: {{kubeconfigFolder: {}}}}}",
                                    Json((folder / "mounted").string()).dump()));

  const Check refused = is_false(condition::kActive, "InsecureKubeConfig");
  eventually(add_file_cluster("beside", folder / "mounted/../beside"),
             refused && says(condition::kActive, "kubeconfigFolder"));
  eventually(add_file_cluster("reads", folder / "mounted/reads"),
             refused && says(condition::kActive, "user.tokenFile"));

  disconnect(worker1);
  const Ref train = start_job(add_file_cluster("worker-1", folder / "mounted/worker"));
  mount("new");
  poll_until("the new token is used", [&] { return gateway->has_accepted("s3cret-new"); });
  finish_undisturbed(train);
}

// Prints the token in the file that its argument names, good for three seconds.
constexpr std::string_view kPlugin = R"sh(
cd "$(dirname "$0")"
case $1 in
  hang) touch hanging; exec sleep 60 ;;
  fail) echo s3cret; echo s3cret >&2; exit 7 ;;
esac
printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
  "status": {"token": "%s", "expirationTimestamp": "%s"}}' \
  "$(cat "$1")" "$(date -u -d '3 seconds' +%FT%TZ)"
)sh";

TEST_F(Credentials, AClusterProfileSaysWhereAWorkerIsAndOnlyTheConfigurationWhatIsRun) {
  save("login", fmt::format("#!/bin/sh\necho \"$KUBERNETES_EXEC_INFO\" >\"$0.info\"{}", kPlugin));
  fs::permissions(folder / "login", fs::perms::owner_all);
  const Json& server = direct;
  save("token", hub_user["token"].str());
  install_crds(hub, {&ClusterProfile::kKind});
  hub.at_end([this] { remove_crds(hub, {&ClusterProfile::kKind}); });
  ChartValues values;
  values.apply({{"hub", fmt::format(R"(
config:
  multiKueue:
    clusterProfile:
      accessProviders:
        - name: fleet
          execConfig: {{apiVersion: client.authentication.k8s.io/v1, command: {}, args: [token], provideClusterInfo: true}})",
                                    Json((folder / "login").string()).dump())}});
  disconnect(worker1);
  const Ref cluster = clusters.emplace_back(
      hub.create(cluster_scoped(kinds::kMultiKueueCluster, "worker-1")
                     .with("spec.clusterSource.clusterProfileRef.name", scoped("east"))));
  eventually(cluster, is_false(condition::kActive, "BadClusterProfile") &&
                          says(condition::kActive, "not found"));
  const Ref profile = hub.create(
      Manifest{&ClusterProfile::kKind,
               new_object(ClusterProfile::kKind, {std::string(kSystemNamespace), scoped("east")})}
          .with("spec.clusterManager.name", "test"));
  const auto publish = [&](std::string_view provider, const Json& its_cluster) {
    profile.update_status([&](Json& status) {
      status.edit("accessProviders") =
          Json::array({Json::object({{"name", provider}, {"cluster", its_cluster}})});
    });
  };
  publish("other", server);
  eventually(cluster, says(condition::kActive, "lists none of the manager's"));
  publish("fleet", with(server, "server", "http://127.0.0.1:1"));
  eventually(cluster, is_false(condition::kActive, "BadRestConfig"));
  publish("fleet", with(server, "extensions", yaml(R"(
- {name: client.authentication.k8s.io/exec, extension: {clusterName: east}}
- {name: clusterprofiles.multicluster.x-k8s.io/exec/additional-args, extension: {args: [fail]}})")));
  const Ref train = start_job(cluster);
  EXPECT_EQ(yaml(*kube::read_file(folder / "login.info")).at("spec.cluster.config"),
            yaml("clusterName: east"));
  EXPECT_TRUE(User().run({"logs", "job/train"}).ok);
  finish(train.on(worker1));
  eventually(train, complete());
  train.remove();
  await_empty_workers();
}

TEST_F(Credentials, AnAllowedPluginIsAskedAgainWhileAJobRunsAndOneThatHangsDelaysNobody) {
  save("login", fmt::format("#!/bin/sh{}", kPlugin));
  fs::permissions(folder / "login", fs::perms::owner_all);
  save("token", "s3cret-1");
  gateway->accept_only({"s3cret-1", "s3cret-2"});
  restart_with(manager, fmt::format("kferry: {{credentials: {{execPlugins: [{{name: login, "
                                    "command: {}, allowMoreArgs: true}}]}}}}",
                                    Json((folder / "login").string()).dump()));
  const auto plugin = [](std::string_view more) {
    return yaml(fmt::format(
        "exec: {{apiVersion: client.authentication.k8s.io/v1, command: login, {}}}", more));
  };
  eventually(add_cluster("variable", by_gateway(), plugin("env: [{name: HOME, value: s3cret}]")),
             is_false(condition::kActive, "InsecureKubeConfig") &&
                 says(condition::kActive, "user.exec.env"));
  eventually(add_cluster("failing", by_gateway(), plugin("args: [fail]")),
             fails_with("login exited with status 7"));
  const Ref hanging = add_cluster("hanging", by_gateway(), plugin("args: [hang]"));
  poll_until("the plugin hangs", [&] { return fs::exists(folder / "hanging"); });

  disconnect(worker1);
  const Ref cluster = add_cluster("worker-1", by_gateway(), plugin("args: [token]"));
  const Ref train = start_job(cluster);
  // All that took less time than a plugin is given.
  currently(hanging, !fails_with("did not finish"));

  save("token", "s3cret-2");
  poll_until("the token is refreshed", [&] { return gateway->has_accepted("s3cret-2"); });
  EXPECT_EQ(gateway->refusals(), 0);
  gateway->accept_only({"s3cret-2"});
  finish_undisturbed(train);
  always(cluster, !is_false(condition::kActive));
}

}  // namespace
}  // namespace kferry::e2e
