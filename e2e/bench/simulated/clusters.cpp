#include "e2e/bench/simulated/clusters.h"

#include "e2e/bench/manifests.h"

namespace kferry::bench {
namespace {

constexpr Duration kFinishedJobStays = 1s;

std::string kubeconfig_of(const std::string& worker) {
  return fmt::format(R"({{"contexts":[{{"name":"x","context":{{"cluster":"x","user":"x"}}}}],)"
                     R"("clusters":[{{"name":"x","cluster":{{"server":"https://{}"}}}}],)"
                     R"("users":[{{"name":"x","user":{{"token":"x"}}}}]}})",
                     worker);
}

bool is_complete(const Json& job) {
  return condition_is_true(job.at("status.conditions"), "Complete");
}

bool is_running(const Json& job) {
  return job["kind"].str() == kinds::kJob.name && !job.at("spec.suspend").flag() &&
         !is_complete(job);
}

}  // namespace

void apply_all(Server& server, const std::vector<Action>& actions) {
  for (const Action& action : actions) {
    const Result<Json> answer = kube::interpret(server.handle(kube::request_for(action)));
    if (!answer) throw std::runtime_error(action.key.text() + ": " + answer.error().message);
  }
}

Server& Clusters::add(const std::string& name) {
  Server& server = servers.try_emplace(name, timeline).first->second;
  Host& host = hosts.emplace_back(timeline, servers, name, purpose_);
  apply_all(server, {create(kinds::kNamespace,
                            new_object(kinds::kNamespace, {.name = "kube-system"}), "create")});
  server.admit = [&host](Json& object) {
    if (object["kind"].str() != kinds::kJob.name) return true;
    if (host.core() != nullptr) host.admit(object);
    return host.core() != nullptr;
  };
  if (name == "hub") {
    server.on_change = std::bind_front(&Clusters::notice_on_hub, this);
  } else {
    server.on_change = std::bind_front(&Clusters::notice_on_worker, this, std::ref(server));
    apply_all(hub(), add_worker(name, kubeconfig_of(name)));
  }
  return server;
}

void Clusters::run_for(Duration time) {
  bool is_over = false;
  timeline.in(time, [&] { is_over = true; });
  while (!is_over) timeline.step();
}

void Clusters::check_that_nothing_is_left() {
  run_for(10s);
  for (auto& [name, server] : servers) {
    if (server.count(kinds::kJob) + server.count(kinds::kWorkload) > 0)
      throw std::runtime_error(name + " still has Jobs or Workloads");
  }
}

int64_t Clusters::writes() const {
  int64_t sum = 0;
  for (const Host& host : hosts) sum += host.writes();
  return sum;
}

// The user, who deletes each Job that has ended, and the garbage collector.
void Clusters::notice_on_hub(const Json& before, const Json& after) {
  if (before.is_null() && after["kind"].str() == kinds::kWorkload.name) {
    const Key key = key_of(after);
    workload_of_[{key.ns, after.at("metadata.ownerReferences").item(0)["name"].str()}] = key;
  }
  if (!is_complete(after) || is_complete(before)) return;
  timeline.in(kFinishedJobStays, [this, job = key_of(after)] {
    const Key workload = std::move(workload_of_.extract(job).mapped());
    apply_all(hub(),
              {delete_job(job),
               {Action::Verb::Delete, &kinds::kWorkload, workload, Json::object(), "delete"}});
    on_done();
  });
}

void Clusters::notice_on_worker(Server& worker, const Json& before, const Json& after) const {
  if (is_running(after) && !is_running(before)) on_start(worker, after);
  if (is_running(before) && !is_running(after) && !is_complete(after) && on_stop) on_stop(before);
}

}  // namespace kferry::bench
