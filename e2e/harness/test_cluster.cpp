#include "e2e/harness/test_cluster.h"

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "common/kube/client/client.h"

namespace kferry::e2e {
namespace {

kube::Credentials credentials_for(const std::string& context) {
  Result<kube::Credentials> found = kube::load_kubeconfig(settings()->kubeconfig, context);
  if (!found) fail(found.error().message);
  return std::move(*found);
}

bool is_work(const Ref& ref) {
  return ref.kind == &kinds::kPod || ref.kind == &kinds::kWorkload || ref.kind->group == "batch" ||
         ref.kind->group == "apps";
}

[[noreturn]] void fail_call(const Ref& ref, std::string_view verb, const Error& error,
                            Where where) {
  fail(fmt::format("could not {} {}: {}", verb, ref.text(), error.message), where);
}

// Without this, a check that follows a write could pass on the version before it.
void await_record(const Ref& ref, const Json& answer, Where where) {
  const auto recorded = [&] {
    return std::ranges::any_of(
        ref.versions(), [&](const Json& each) { return version_of(each) >= version_of(answer); });
  };
  if (!wait_until(recorded)) fail("the watch never showed our write to " + ref.text(), where);
}

void read_and_write(const Ref& ref, Action::Verb verb, const std::function<void(Json&)>& change,
                    Where where) {
  for (;;) {
    const Json before = ref.cluster->call(read(*ref.kind, ref.key, "read"), where);
    Json after = before;
    change(verb == Action::Verb::PatchStatus ? after.edit("status") : after);
    Action action = patch(*ref.kind, decode_meta(before), merge_diff(before, after), "update");
    action.verb = verb;
    const Result<Json> answer = ref.cluster->try_call(action);
    if (answer) return await_record(ref, *answer, where);
    if (answer.error().kind != Failure::Conflict) fail_call(ref, "update", answer.error(), where);
  }
}

void send_delete(const Ref& ref, Where where = Where::current()) {
  const Result<Json> answer = ref.cluster->try_call(
      {Action::Verb::Delete, ref.kind, ref.key, yaml("propagationPolicy: Background"), "delete"});
  if (!answer && answer.error().kind != Failure::NotFound) {
    fail_call(ref, "delete", answer.error(), where);
  }
}

// Whatever a failed test has left running must not keep its queues around for the next test.
void release(const Ref& ref) {
  if (ref.kind != &kinds::kClusterQueue && ref.kind != &kinds::kResourceFlavor &&
      ref.kind != &kinds::kTopology && ref.kind != &kinds::kAdmissionCheck)
    return;
  const Result<Json> answer = ref.try_patch("metadata: {finalizers: null}");
  if (!answer && answer.error().kind != Failure::NotFound) {
    fail_call(ref, "release", answer.error(), Where::current());
  }
}

// The webhook refuses until the daemon has seen that the queues which borrowed through it are gone.
void delete_cohort(const Ref& ref) {
  const Action action{Action::Verb::Delete, ref.kind, ref.key, Json::object(), "delete"};
  const SteadyTime limit = loop().now().steady + kPatience;
  for (;; pause(20ms)) {
    const Result<Json> answer = ref.cluster->try_call(action);
    if (answer || answer.error().kind == Failure::NotFound) return;
    if (answer.error().kind != Failure::Rejected || loop().now().steady > limit)
      fail_call(ref, "delete", answer.error(), Where::current());
  }
}

}  // namespace

const Versions& Ref::versions() const {
  static const Versions kNone;
  const std::map<Key, Versions>& all = cluster->recorder().of(*kind);
  const auto found = all.find(key);
  return found != all.end() ? found->second : kNone;
}

Json Ref::now() const { return versions().empty() ? Json() : versions().back(); }

Json Ref::fetch(Where where) const {
  Result<Json> answer = cluster->try_call(read(*kind, key, "read"));
  if (!answer && answer.error().kind != Failure::NotFound) {
    fail_call(*this, "read", answer.error(), where);
  }
  return answer.value_or(Json());
}

size_t Ref::incarnations() const {
  std::set<std::string> uids;
  for (const Json& each : versions()) {
    if (!each.is_null()) uids.insert(each.at("metadata.uid").str());
  }
  return uids.size();
}

std::string Ref::text() const {
  return fmt::format("{} {} on {}", kind->name, key.text(), cluster->name());
}

Ref Ref::on(TestCluster& other) const { return other.ref(*kind, key); }

Ref Ref::workload(Where where) const {
  if (versions().empty()) fail(text() + " has never existed", where);
  const std::string hash = sha1_hex(fmt::format("{}\n{}\n{}\n{}", kind->name, kind->group, key.name,
                                                versions().front().at("metadata.uid").str()));
  const std::string name = fmt::format("{}-{}-{:.5}", lowercase(kind->name), key.name, hash);
  return cluster->ref(kinds::kWorkload, {key.ns, name});
}

std::vector<Ref> Ref::pods() const {
  const char* label = kind == &kinds::kJob ? "batch.kubernetes.io/job-name" : "app";
  std::vector<Ref> found = cluster->ever(kinds::kPod);
  std::erase_if(found, [&](const Ref& each) {
    return each.versions().front().at("metadata.labels")[label].str() != key.name;
  });
  return found;
}

Result<Json> Ref::try_patch(std::string_view yaml_patch) const {
  return cluster->try_call({Action::Verb::Patch, kind, key, yaml(yaml_patch), "patch"});
}

void Ref::patch(std::string_view yaml_patch, Where where) const {
  const Result<Json> answer = try_patch(yaml_patch);
  if (!answer) fail_call(*this, "patch", answer.error(), where);
  await_record(*this, *answer, where);
}

Result<Json> Ref::try_scale(int replicas) const {
  Json changes;
  changes.edit_at("spec.replicas") = replicas;
  return cluster->try_call({Action::Verb::Patch, kind, key, changes, "scale"}, "/scale");
}

void Ref::update(const std::function<void(Json&)>& change, Where where) const {
  read_and_write(*this, Action::Verb::Patch, change, where);
}

void Ref::update_status(const std::function<void(Json&)>& change, Where where) const {
  read_and_write(*this, Action::Verb::PatchStatus, change, where);
}

void Ref::remove(Where where) const {
  const Meta before = decode_meta(now());
  if (before.uid.empty()) fail(text() + " is not there to be deleted", where);
  send_delete(*this, where);
  const auto recorded = [&] {
    const Meta meta = decode_meta(now());
    return meta.deleting || meta.uid != before.uid;
  };
  if (!wait_until(recorded)) fail("the watch never showed the deletion of " + text(), where);
}

TestCluster::TestCluster(std::string name)
    : name_(std::move(name)),
      credentials_(credentials_for(name_)),
      client_(std::make_unique<kube::Client>(loop(), credentials_)),
      recorder_(credentials_, name_) {
  for (const Kind* kind : {&kinds::kJob, &kinds::kPod, &kinds::kWorkload}) {
    recorder_.follow(*kind, {.ns = test_namespace()});
  }
  recorder_.await_watches();
}

TestCluster::~TestCluster() {
  attempt([this] { delete_work(); });
  attempt([this] { delete_the_rest(); });
  for (const auto& step : last_steps_) attempt(step);
}

// A namespace takes several seconds to start emptying, during which its Pods would hold nodes.
void TestCluster::delete_work() {
  for (const Ref& each : created_) {
    if (is_work(each) && !each.now().is_null()) send_delete(each);
  }
  // The daemons get a moment to let go while the queues are still there. It is no test of them.
  wait_until([this] { return present(kinds::kWorkload).empty(); }, 2s);
}

void TestCluster::delete_the_rest() {
  for (auto each = created_.rbegin(); each != created_.rend(); ++each) {
    if (each->key.ns == test_namespace() || each->kind == &kinds::kCohort) continue;
    send_delete(*each);
    release(*each);
  }
  for (auto each = created_.rbegin(); each != created_.rend(); ++each) {
    if (each->kind == &kinds::kCohort) delete_cohort(*each);
  }
}

Ref TestCluster::ref(const Kind& kind, const Key& key) {
  recorder_.follow(kind, key);
  recorder_.await_watches();
  return {this, &kind, key};
}

std::vector<Ref> TestCluster::ever(const Kind& kind) {
  std::vector<Ref> refs;
  for (const auto& [key, versions] : recorder_.of(kind)) refs.push_back({this, &kind, key});
  return refs;
}

std::vector<Ref> TestCluster::present(const Kind& kind) {
  std::vector<Ref> refs = ever(kind);
  std::erase_if(refs, [](const Ref& each) { return each.versions().back().is_null(); });
  return refs;
}

Ref TestCluster::create(const Manifest& manifest, Where where) {
  Ref made = ref(*manifest.kind, key_of(manifest.json));
  const Result<Json> answer = try_create(manifest);
  if (!answer) fail_call(made, "create", answer.error(), where);
  await_record(made, *answer, where);
  return made;
}

Result<Json> TestCluster::try_create(const Manifest& manifest) {
  Result<Json> answer = try_call(kferry::create(*manifest.kind, manifest.json, "create"));
  if (answer) created_.push_back({this, manifest.kind, key_of(*answer)});
  return answer;
}

Result<Json> TestCluster::try_call(const Action& action, std::string_view subresource) {
  kube::Request request = kube::request_for(action);
  request.path.insert(std::min(request.path.find('?'), request.path.size()), subresource);
  std::optional<Result<Json>> answer;
  const kube::Handle pending =
      client_->call(std::move(request), [&](Result<Json> given) { answer = std::move(given); });
  loop().run_until([&] { return answer.has_value(); });
  return std::move(*answer);
}

int64_t TestCluster::minor_version() {
  std::optional<Result<Json>> answer;
  const kube::Handle pending =
      client_->call({.path = "/version"}, [&](Result<Json> given) { answer = std::move(given); });
  loop().run_until([&] { return answer.has_value(); });
  return std::stoll(answer->value()["minor"].str());
}

Json TestCluster::call(const Action& action, Where where) {
  Result<Json> answer = try_call(action);
  if (!answer) fail_call({this, action.kind, action.key}, action.intent, answer.error(), where);
  return std::move(*answer);
}

std::vector<Json> TestCluster::call_all(const std::vector<Action>& actions, Where where) {
  std::vector<Result<Json>> answers(actions.size());
  std::vector<kube::Handle> pending;
  pending.reserve(actions.size());
  size_t answered = 0;
  for (size_t i = 0; i < actions.size(); ++i) {
    pending.push_back(client_->call(kube::request_for(actions[i]), [&, i](Result<Json> given) {
      answers[i] = std::move(given);
      ++answered;
    }));
  }
  loop().run_until([&] { return answered == actions.size(); });
  std::vector<Json> objects;
  objects.reserve(actions.size());
  for (size_t i = 0; i < actions.size(); ++i) {
    const Action& action = actions[i];
    if (!answers[i] &&
        (action.verb != Action::Verb::Delete || answers[i].error().kind != Failure::NotFound)) {
      fail_call({this, action.kind, action.key}, action.intent, answers[i].error(), where);
    }
    objects.push_back(answers[i].value_or(Json()));
  }
  return objects;
}

void TestCluster::label_nodes(const std::string& key, const std::string& value) {
  const auto set_label = [this, key](const Json& to) {
    Json changes;
    changes.edit_at("metadata.labels").edit(key) = to;
    const Json nodes = call(read(kinds::kNode, {}, "list"));
    for (const Json& node : nodes["items"].items()) {
      call({Action::Verb::Patch, &kinds::kNode, key_of(node), changes, "label"});
    }
  };
  at_end([set_label] { set_label(nullptr); });
  set_label(value);
}

}  // namespace kferry::e2e
