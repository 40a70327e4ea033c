// Who gets what from the daemons' aggregated API.
#include <cstdlib>

#include "common/base/text.h"
#include "common/kube/credentials/url.h"
#include "e2e/harness/researcher_fixture.h"

namespace kferry::e2e {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string sandbox_file(const std::string& name) {
  const char* folder = std::getenv("KFERRY_SANDBOX_DIR");
  return kube::read_file(fmt::format("{}/{}", folder != nullptr ? folder : "", name)).value();
}

kube::Response answer_to(const kube::Credentials& caller, kube::Request request) {
  std::optional<Result<kube::Response>> answer;
  const std::unique_ptr<kube::Transport> transport = loop().connect(caller);
  const kube::Handle pending = transport->send(
      std::move(request),
      {.on_done = [&](Result<kube::Response> given) { answer = std::move(given); }});
  eventually("an answer", [&] { return answer.has_value(); });
  if (!*answer) fail(answer->error().message);
  return std::move(**answer);
}

class AggregatedApi : public ResearcherFixture {
 protected:
  AggregatedApi() {
    add_queue(worker1);
    federated = federate({.clusters = {"worker-1"}, .queue = {.cpu = "1"}});
  }

  Ref run(const Manifest& work) {
    Ref original = submit(work);
    await_running(await_copy(original));
    return original;
  }

  static Manifest secretive(std::string_view name) {
    return pod(name, {.script = "echo secret; sleep infinity"});
  }

  static std::string path_to(const Ref& job, std::string_view rest) {
    return fmt::format("{}/proxy/api/v1/namespaces/{}/{}",
                       kube::path_of(kinds::kWorkloadProxy, job.workload().key), test_namespace(),
                       rest);
  }

  static kube::Response get(const kube::Credentials& caller, std::string path) {
    return answer_to(caller, {.path = std::move(path)});
  }

  // The daemon's own port, with the client certificate of that name if one is given.
  kube::Credentials past_the_api_server(const std::string& config,
                                        const std::string& certificate = "") {
    const Json secret = hub.call(read(
        kinds::kSecret, {std::string(kSystemNamespace), "kferry-manager-webhook-cert"}, "read"));
    kube::Credentials direct{
        .server = fmt::format("https://127.0.0.1:{}",
                              yaml(sandbox_file("hub/" + config)).at("webhook.port").integer()),
        .ca_pem = base64_decode(secret["data"]["ca.crt"].str()).value()};
    if (certificate.empty()) return direct;
    direct.certificate_pem = sandbox_file(certificate + ".crt");
    direct.key_pem = sandbox_file(certificate + ".key");
    return direct;
  }

  static int status_as_admin(const kube::Credentials& direct, std::string path) {
    return answer_to(direct, {.path = std::move(path),
                              .pool = kube::ConnectionPool::Own,
                              .headers = {{"x-remote-user", "admin"},
                                          {"x-remote-group", "system:masters"}}})
        .status;
  }

  std::string queue_path() const {
    return kube::path_of(kinds::kPendingWorkloadsSummary, federated.local.key) +
           "/pendingworkloads";
  }

  static Words places_in(const kube::Response& answer) {
    return Json::parse(answer.body).value()["items"].map_items([](const Json& each) {
      return fmt::format("{} {} {}", each.at("metadata.ownerReferences.0.name").str(),
                         each["positionInClusterQueue"].integer(),
                         each["positionInLocalQueue"].integer());
    });
  }
};

TEST_F(AggregatedApi, GivesLogsToWhoeverMayGetThemInThatNamespaceAndToNobodyElse) {
  const Ref train = run(secretive("train"));
  const std::string log = path_to(train, "pods/train/log");
  const kube::Credentials reader =
      account_with(hub, "reader", "[{apiGroups: [''], resources: [pods/log], verbs: [get]}]");
  eventually("the reader's role is in force", [&] { return get(reader, log).status == 200; });
  EXPECT_EQ(get(reader, log).body, "secret\n");
  EXPECT_EQ(get(reader, path_to(train, "pods")).status, 403);

  const kube::Credentials neighbour = account_with(hub, "neighbour", "[]");
  bind_role(hub, "neighbour", "default", "admin");
  for (const std::string& path : {log, path_to(train, "pods"), path_to(train, "pods/train"),
                                  path_to(train, "events"), queue_path()})
    EXPECT_EQ(get(neighbour, path).status, 403) << path;
  // Neither a Workload of their own namespace nor a way round in the path leads there.
  const std::string own =
      kube::path_of(kinds::kWorkloadProxy, {"default", train.workload().key.name}) + "/proxy";
  for (const std::string& path :
       {own + "/api/v1/namespaces/" + test_namespace() + "/pods/train/log",
        own + "/api/v1/namespaces/default/pods/train/log",
        own + "/api/v1/namespaces/default/pods/..%2F..%2F" + test_namespace() +
            "%2Fpods%2Ftrain/log"}) {
    const kube::Response answer = get(neighbour, path);
    EXPECT_GE(answer.status, 400) << path;
    EXPECT_THAT(answer.body, Not(HasSubstr("secret")));
  }
  for (const char* rest :
       {"secrets", "pods/train/attach", "pods/train/proxy", "pods/train/log/more"})
    EXPECT_EQ(get(hub.credentials(), path_to(train, rest)).status, 404) << rest;
  EXPECT_EQ(answer_to(hub.credentials(), {.method = "DELETE", .path = path_to(train, "pods/train")})
                .status,
            405);
}

TEST_F(AggregatedApi, BelievesIdentityHeadersOnlyFromTheApiServerOnAnyReplica) {
  const Ref train = run(secretive("train"));
  enqueue(job("waits", {.cpu = "1"}));
  Daemon replica("hub", Daemon::Role::Replica);
  replica.start();
  for (const char* config : {"config.yaml", "replica-config.yaml"}) {
    for (const std::string& path :
         {path_to(train, "pods/train/log"), path_to(train, "pods"), queue_path()}) {
      // The last is another cluster's, and has the right name.
      for (const char* certificate : {"", "hub/admin", "hub/server", "worker-1/proxy"})
        EXPECT_EQ(status_as_admin(past_the_api_server(config, certificate), path), 401)
            << certificate << path;
      EXPECT_EQ(status_as_admin(past_the_api_server(config, "hub/proxy"), path), 200) << path;
    }
  }
  const kube::Credentials neighbour = account_with(hub, "neighbour", "[]");
  EXPECT_EQ(status_as_admin(neighbour, path_to(train, "pods/train/log")), 403);
}

TEST_F(AggregatedApi, SpeaksOnlyTheTlsThatIsConfigured) {
  const std::string url =
      past_the_api_server("config.yaml").server + "/apis/hub.kferry.io/v1alpha1";
  const auto connects = [&](Words flags) {
    flags.insert(flags.begin(), {"curl", "--insecure", "--fail", "--noproxy", "*", url});
    return Command(flags).wait().ok;
  };
  EXPECT_TRUE(connects({"--tls-max", "1.2"}));
  restart_with(manager, "tls: {minVersion: VersionTLS13, curvePreferences: [23]}");
  EXPECT_FALSE(connects({"--tls-max", "1.2"}));
  EXPECT_FALSE(connects({"--curves", "X25519"}));
  EXPECT_TRUE(connects({}));
  restart_with(manager, "tls: {cipherSuites: [TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384]}");
  EXPECT_FALSE(connects({"--tls-max", "1.2", "--ciphers", "ECDHE-ECDSA-AES128-GCM-SHA256"}));
  EXPECT_TRUE(connects({"--tls-max", "1.2", "--ciphers", "ECDHE-ECDSA-AES256-GCM-SHA384"}));
}

TEST_F(AggregatedApi, ServesNoStrangersPodOfTheSameNameOrLabels) {
  const Ref stranger = submit(worker1, pod("stranger", {.queue = "", .stop_seconds = 8})
                                           .with("metadata: {labels: {app: x, job-name: train}}"));
  await_running(stranger);
  // Its selector makes the Job controller adopt that Pod.
  const Ref train = submit(job("train", {.pods = 2})
                               .with("spec: {manualSelector: true, selector: {matchLabels: {app: "
                                     "x}}, template: {metadata: {labels: {app: x}}}}"));
  eventually(stranger, has("metadata.ownerReferences.0"));
  eventually(train, counter("status.ready", 2));
  const kube::Credentials& admin = hub.credentials();
  EXPECT_EQ(get(admin, path_to(train, "pods/stranger/log")).status, 404);
  for (const char* list : {"pods", "events"})
    EXPECT_THAT(get(admin, path_to(train, list)).body,
                AllOf(HasSubstr("train-"), Not(HasSubstr("\"stranger\""))))
        << list;

  EXPECT_FALSE(stranger.fetch().is_null());

  // A finished Pod's copy is replaced by one with all its labels and annotations.
  const Ref done = submit(pod("done", {.script = "true"}));
  eventually(done.workload(), is_true(condition::kFinished));
  const Ref copy = done.on(worker1);
  const Json metadata = copy.fetch()["metadata"];
  EXPECT_EQ(get(admin, path_to(done, "pods/done/log")).status, 200);
  manager.freeze();
  copy.remove();
  eventually(copy, gone());
  Manifest twin = secretive("done")
                      .with("metadata.labels", metadata["labels"])
                      .with("metadata.annotations", metadata["annotations"]);
  twin.json.edit_at("metadata.labels").erase(label::kOrigin);
  worker1.create(twin);
  manager.thaw();
  EXPECT_EQ(get(admin, path_to(done, "pods/done")).status, 404);
  EXPECT_EQ(get(admin, path_to(done, "pods/done/log")).status, 404);
}

TEST_F(AggregatedApi, LetsOnlyThoseExecWhoMayOnTheHubAndOnlyWhereTheWorkerHasOptedIn) {
  run(secretive("train"));
  const User viewer(contexts_with("view"));
  const User editor(contexts_with("edit"));
  const auto exec = [](const User& user) {
    return user.run({"exec", "pod/train", "--", "cat", "/etc/hostname"});
  };
  EXPECT_FALSE(exec(viewer).ok);
  EXPECT_THAT(exec(viewer).err, HasSubstr("cannot create resource \"pods/exec\""));
  EXPECT_THAT(viewer.run({"port-forward", "pod/train", ":80"}).err,
              HasSubstr("cannot create resource \"pods/portforward\""));
  EXPECT_THAT(exec(editor).err, HasSubstr("worker-1 has not opted in to exec"));
  EXPECT_THAT(sandbox_file("logs/hub-kferry-manager.log"),
              AllOf(HasSubstr(fmt::format("user \"{}\": exec of Pod train", account_of("view"))),
                    HasSubstr(R"("command":["cat","/etc/hostname"])")));
}

TEST_F(AggregatedApi, LimitsEachUsersStreamsAndFreesThoseOfAReaderWhoLeaves) {
  restart_with(manager, "kferry: {streams: {perUser: 2}}");
  const Ref train = run(secretive("train"));
  const auto contexts = contexts_with("view");
  const User user(contexts);
  std::list<Command> followers;
  for (int i = 0; i < 2; ++i)
    followers.emplace_back(user.command_line({"logs", "-f", "pod/train"})).await("secret");
  EXPECT_THAT(
      user.error({"logs", "pod/train"}),
      HasSubstr("has 2 logs, shells and forwarded ports open, which is the limit for one user"));
  EXPECT_EQ(User().output({"logs", "pod/train"}), "secret\n");
  followers.pop_back();
  eventually("a stream is free", [&] {
    return get(contexts.at("hub"), path_to(train, "pods/train/log")).status == 200;
  });
  // With a stream open, it still ends in good order.
  manager.stop();
}

TEST_F(AggregatedApi, ListsPendingWorkloadsInTheOrderInWhichTheyAreAdmitted) {
  const Ref first = submit(job("first", {.cpu = "1"}));
  await_running(await_copy(first));
  hub.create(local_queue({.name = "other"}).with("spec.clusterQueue", scoped("main")));
  std::map<std::string, Ref> all;
  for (const auto& [name, queue, priority] : {std::tuple{"z", "main", ""},
                                              {"y", "other", ""},
                                              {"x", "main", ""},
                                              {"w", "main", "high"}}) {
    enqueue(job(name, {.queue = queue, .cpu = "1", .priority_class = priority}));
    all.emplace(name, hub.ref(kinds::kJob, {test_namespace(), name}));
  }
  const auto contexts = contexts_with("view");
  const kube::Credentials& viewer = contexts.at("hub");
  const std::string whole = "/apis/visibility.kueue.x-k8s.io/v1beta2/clusterqueues/" +
                            scoped("main") + "/pendingworkloads";
  EXPECT_THAT(places_in(get(hub.credentials(), whole)),
              ElementsAre("w 0 0", "z 1 1", "y 2 0", "x 3 2"));
  EXPECT_THAT(places_in(get(hub.credentials(), whole + "?offset=2&limit=1")), ElementsAre("y 2 0"));
  EXPECT_THAT(places_in(get(viewer, queue_path() + "?offset=-3")),
              ElementsAre("w 0 0", "z 1 1", "x 3 2"));
  EXPECT_EQ(get(viewer, whole).status, 403);
  EXPECT_EQ(get(viewer, queue_path() + "?limit=many").status, 400);
  EXPECT_EQ(get(viewer, kube::path_of(kinds::kPendingWorkloadsSummary, {test_namespace(), "none"}) +
                            "/pendingworkloads")
                .status,
            404);
  EXPECT_THAT(User(contexts).output({"explain", "job/x"}),
              HasLine("Position: 4 of 4 waiting for quota\n"));

  finish(first.on(worker1));
  for (const char* name : {"w", "z", "y"}) {
    eventually(all.at(name).workload(), reserved());
    currently(all.at("x").workload(), !reserved());
    all.at(name).remove();
  }
}

TEST_F(AggregatedApi, ListsAWorkersPendingWorkloadsToo) {
  await_running(submit(worker1, job("runs", {.cpu = "1"})));
  eventually(submit(worker1, job("waits", {.cpu = "1"})).workload(), waits_for("WaitingForQuota"));
  EXPECT_THAT(places_in(get(worker1.credentials(), queue_path())), ElementsAre("waits 0 0"));
}

TEST_F(AggregatedApi, GivesKueuectlItsPositions) {
  const char* program = std::getenv("KUEUECTL_BINARY");
  if (program == nullptr) GTEST_SKIP() << "KUEUECTL_BINARY is not set";
  run(job("runs", {.cpu = "1"}));
  enqueue(job("early", {.cpu = "1"}));
  enqueue(job("urgent", {.cpu = "1", .priority_class = "high"}));
  const Outcome listed = Command({program, "--kubeconfig", settings()->kubeconfig, "--context",
                                  "hub", "-n", test_namespace(), "list", "workload"})
                             .wait();
  EXPECT_TRUE(listed.ok) << listed.err;
  EXPECT_THAT(listed.out, AllOf(testing::ContainsRegex("urgent [^\n]*PENDING +0 "),
                                testing::ContainsRegex("early [^\n]*PENDING +1 ")));
}

}  // namespace
}  // namespace kferry::e2e
