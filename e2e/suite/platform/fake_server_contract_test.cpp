// Sends the same requests to the in-memory API server and to a real one, and compares the answers.
// The unit tests and the simulation are worth only as much as that likeness.
#include <algorithm>

#include "common/kube/client/client.h"
#include "common/kube/credentials/url.h"
#include "e2e/harness/fixture.h"

// After the harness, to which `testing` means GoogleTest's namespace.
#include "common/kube/testing/fake_loop.h"

namespace kferry::e2e {
namespace {

constexpr Kind kDefinition{"apiextensions.k8s.io", "v1", "CustomResourceDefinition",
                           "customresourcedefinitions"};

// One side's requests, and a transcript of what both must agree on.
class Dialogue {
 public:
  using Wait = std::function<void(const std::function<bool()>&)>;

  Dialogue(std::unique_ptr<kube::Transport> transport, Wait wait)
      : transport_(std::move(transport)), wait_(std::move(wait)) {}

  Json ask(std::string_view intent, const kube::Request& request) {
    std::optional<Result<kube::Response>> answer;
    const kube::Handle exchange = transport_->send(
        request, {.on_done = [&](Result<kube::Response> given) { answer = std::move(given); }});
    wait_([&] { return answer.has_value(); });
    if (!answer || !*answer) fail(fmt::format("no answer to: {}", intent));
    Json body = Json::parse((*answer)->body).value_or(Json());
    transcript.push_back(fmt::format("{}: {} {}", intent, (*answer)->status, gist(body)));
    return body;
  }

  Json ask(const Action& action) { return ask(action.intent, kube::request_for(action)); }

  // Replays what has happened since the list, up to the event about the object named `last`.
  void watch(const std::string& path, const Json& list, const std::string& last) {
    kube::WatchDecoder decoder;
    bool done = false;
    const auto note = [&](std::string_view type, const Json& object) {
      if (done) return;
      transcript.push_back(fmt::format("{} {}", type, gist(object)));
      done = key_of(object).name == last;
    };
    const kube::Handle exchange = transport_->send(
        {.path = fmt::format("{}&resourceVersion={}&watch=true&timeoutSeconds=60", path,
                             version_of(list))},
        {.on_data = [&](const kube::Piece& piece) { EXPECT_TRUE(decoder.feed(piece, note)); },
         .on_done = [&](const Result<kube::Response>& /*ending*/) { done = true; }});
    wait_([&] { return done; });
  }

  std::vector<std::string> transcript;

 private:
  // Versions are numbered as they first appear, which shows which writes made a new one.
  std::string gist(const Json& body) {
    if (body["kind"].str() == "Status") return "Status " + body["reason"].str();
    const Json& metadata = body["metadata"];
    if (body["items"].is_array()) {
      std::string text = metadata["continue"].empty() ? "last page" : "page";
      for (const Json& item : body["items"].items()) text += " " + gist(item);
      return text;
    }
    const auto version = versions_.try_emplace(version_of(body), std::ssize(versions_)).first;
    Json kept = Json::object(
        {{"deleting", !metadata["deletionTimestamp"].empty()}, {"version", version->second}});
    for (const char* field :
         {"deletionGracePeriodSeconds", "finalizers", "generation", "labels", "name"}) {
      kept.edit(field) = metadata[field];
    }
    // A real server fills a Pod with defaults.
    if (body["kind"].str() != kinds::kPod.name) {
      kept.set_nonempty("spec", body["spec"]).set_nonempty("status", body["status"]);
    }
    return kept.dump();
  }

  std::unique_ptr<kube::Transport> transport_;
  Wait wait_;
  std::map<uint64_t, int64_t> versions_;
};

Action creation(const Kind& kind, std::string_view name, std::string_view fields) {
  return create(kind, namespaced(kind, name).with(fields).json, "create");
}

Action deletion(const Kind& kind, const Json& object, std::string_view options) {
  return {Action::Verb::Delete, &kind, key_of(object), yaml(options), options};
}

void write_and_delete(Dialogue& server, const Kind& kind) {
  const Action first = creation(kind, "a", R"(
metadata: {labels: {side: ours}, finalizers: [kferry.io/test]}
spec: {size: 1, colour: red}
status: {dropped: true})");
  const Meta stale = decode_meta(server.ask(first));
  server.ask(first);
  Json now;
  const auto change = [&](std::string_view fields) {
    now = server.ask(patch(kind, now.is_null() ? stale : decode_meta(now), yaml(fields), fields));
  };
  change("spec: {size: 2, colour: null}");
  server.ask(patch(kind, stale, yaml("spec: {size: 3}"), "patch a stale version"));
  server.ask(patch_status(kind, stale, yaml("size: 3"), "patch a stale status"));
  change("spec: {size: 2}");
  change("status: {ignored: true}");
  Action status = patch(kind, decode_meta(now), yaml("{spec: {size: 9}, status: {size: 2}}"),
                        "patch the status, and the spec in vain");
  status.verb = Action::Verb::PatchStatus;
  now = server.ask(status);
  change("metadata: {labels: {side: theirs}}");
  change("metadata: {labels: {side: null}}");
  change("metadata: {labels: {side: ours}}");

  Meta stranger = decode_meta(now);
  stranger.uid = "00000000-0000-0000-0000-000000000000";
  server.ask(remove(kind, stranger, {}, "delete another UID"));
  server.ask(remove(kind, stale, {.only_this_version = true}, "delete a stale version"));
  server.ask(remove(kind, decode_meta(now), {.only_this_version = true}, "delete, held"));
  now = server.ask(remove(kind, stale, {}, "delete again"));
  server.ask(drop_finalizer(kind, decode_meta(now), "kferry.io/test"));
  server.ask(read(kind, stale.key, "read what is gone"));
  server.ask(patch(kind, stale, yaml("spec: {size: 4}"), "patch what is gone"));
  server.ask(remove(kind, stale, {}, "delete what is gone"));
}

void talk_of_custom_resources(Dialogue& server, const Kind& kind) {
  const std::string ours = kube::path_of(kind, {test_namespace()}) + "?labelSelector=side%3Dours";
  const Json start = server.ask("list nothing", {.path = ours});
  write_and_delete(server, kind);

  // These are not watched, since a real garbage collector goes on with them.
  server.ask(
      deletion(kind, server.ask(creation(kind, "b", "{}")), "propagationPolicy: Foreground"));
  server.ask(deletion(kind, server.ask(creation(kind, "c", "{}")), "propagationPolicy: Orphan"));

  const std::string_view labelled = "metadata: {labels: {side: ours}}";
  server.ask(
      deletion(kind, server.ask(creation(kind, "d", labelled)), "propagationPolicy: Background"));
  for (const char* name : {"g", "f", "e", "last"}) server.ask(creation(kind, name, labelled));
  const Json page = server.ask("list", {.path = ours + "&limit=3"});
  server.ask("list on", {.path = ours + "&limit=3&continue=" + page.at("metadata.continue").str()});
  server.watch(ours, start, "last");
}

// No scheduler or kubelet has anything to do with these.
void talk_of_pods(Dialogue& server) {
  const auto pod_with = [&](std::string_view name, std::string_view fields) {
    const Manifest plain = namespaced(kinds::kPod, name).with(R"(
metadata: {labels: {side: ours}}
spec: {containers: [{name: c, image: i}], terminationGracePeriodSeconds: 7})");
    return server.ask(create(kinds::kPod, plain.with(fields).json, "create a Pod"));
  };
  const std::string ours = kube::path_of(kinds::kPod, {test_namespace()}) + "?labelSelector=side";
  const Json start = server.ask("list no Pods", {.path = ours});
  const std::string_view unbound = "spec: {schedulerName: nobody}";
  server.ask(deletion(kinds::kPod, pod_with("unbound", unbound), "propagationPolicy: Background"));
  const Json bound = pod_with("bound", "spec: {nodeName: nowhere}");
  server.ask(deletion(kinds::kPod, bound, "propagationPolicy: Background"));
  server.ask(deletion(kinds::kPod, bound, "gracePeriodSeconds: 0"));
  pod_with("last", unbound);
  server.watch(ours, start, "last");
}

using FakeServerContract = Fixture;

TEST_F(FakeServerContract, AnswersAsARealServerDoes) {
  if (e2e::TestCluster("hub").minor_version() < 34)
    GTEST_SKIP() << "The fake is of the API server of Kubernetes 1.34";
  add_namespace(hub);
  // A kind of the test's own, which no controller writes to.
  const std::string group = test_namespace() + ".example.com";
  const Kind kind{group, "v1", "Sample", "samples"};
  const Manifest definition =
      Manifest{&kDefinition, new_object(kDefinition, {.name = "samples." + group})}
          .with(R"(spec:
  scope: Namespaced
  names: {kind: Sample, plural: samples}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}},
     schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}})")
          .with("spec.group", group);
  hub.create(definition);
  eventually("the kind is served and Pods can be made", [&] {
    return hub.try_call(read(kind, {test_namespace()}, "list")) &&
           hub.try_call(read(kinds::kServiceAccount, {test_namespace(), "default"}, "read"));
  });
  Dialogue real(loop().connect(hub.credentials()), [](const auto& done) { wait_until(done); });

  kferry::testing::FakeLoop fake_loop;
  fake_loop.server("fake").has_controllers = true;
  Dialogue fake(fake_loop.connect(kferry::testing::FakeLoop::credentials("fake")),
                [&](const auto& /*done*/) { fake_loop.run_for(1ms); });

  for (Dialogue* server : {&real, &fake}) {
    talk_of_custom_resources(*server, kind);
    talk_of_pods(*server);
  }
  EXPECT_EQ(fake.transcript.size(), real.transcript.size());
  for (size_t i = 0; i < std::min(fake.transcript.size(), real.transcript.size()); ++i) {
    EXPECT_EQ(fake.transcript[i], real.transcript[i]) << "in line " << i;
  }
}

}  // namespace
}  // namespace kferry::e2e
