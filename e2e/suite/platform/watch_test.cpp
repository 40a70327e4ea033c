// Watches on a real API server whose connections break or are retired, through the I/O thread.
#include <cstdlib>

#include "common/api/queues.h"
#include "common/kube/controller/cache.h"
#include "common/kube/credentials/url.h"
#include "e2e/harness/control.h"
#include "e2e/harness/fixture.h"
#include "e2e/harness/relay.h"

namespace kferry::e2e {
namespace {

class ListCountingLoop final : public kube::Loop {
 public:
  ListCountingLoop() { start_io_thread(); }

  std::unique_ptr<kube::Transport> connect(kube::Credentials credentials) override {
    return std::make_unique<Counter>(*this, Loop::connect(std::move(credentials)));
  }

  bool comes_to(const std::function<bool()>& reached) {
    bool is_late = false;
    const kube::Handle limit = after(2 * kPatience, [&] { is_late = true; });
    run_until([&] { return is_late || reached(); });
    return !is_late;
  }

  int lists = 0;
  int expiries = 0;  // Watches that were told that their version is too old.

 private:
  struct Counter final : kube::Transport {
    Counter(ListCountingLoop& its_loop, std::unique_ptr<kube::Transport> its_inner)
        : loop(its_loop), inner(std::move(its_inner)) {}

    kube::Handle send(kube::Request request, kube::Receiver receiver) override {
      loop.lists += request.path.contains("limit=") ? 1 : 0;
      if (receiver.on_data) {
        receiver.on_data = [&count = loop.expiries,
                            next = std::move(receiver.on_data)](const kube::Piece& piece) {
          for (const Result<Json>& event : piece.documents)
            count += event && event->at("object.code").integer() == 410 ? 1 : 0;
          next(piece);
        };
      }
      return inner->send(std::move(request), std::move(receiver));
    }
    void renew(kube::ConnectionPool pool) override { inner->renew(pool); }

    ListCountingLoop& loop;
    std::unique_ptr<kube::Transport> inner;
  };
};

class Watches : public Fixture {
 protected:
  Watches() { add_namespace(hub); }

  // The manager, the agent and Kubernetes' controllers all find their way back.
  void await_recovery_of_worker2() {
    const Duration recovery = 4 * kPatience;
    add_queue(worker2);
    eventually(worker2.ref(kinds::kClusterQueue, {.name = scoped("main")}),
               is_true(condition::kActive), recovery);
    eventually(hub.ref(kinds::kMultiKueueCluster, {.name = "worker-2"}),
               is_true(condition::kActive), recovery);
    federate({.clusters = {"worker-2"}});
    const Ref train = submit(job("train", {.script = "true"}));
    eventually(train, complete(), recovery);
    train.remove();
    await_empty_workers();
  }

  ListCountingLoop own;
  const kube::Scope scope{.kind = &kConfigMap, .ns = test_namespace(), .label = "watched"};
  const Manifest watched = namespaced(kConfigMap, "first").with("metadata: {labels: {watched: a}}");
};

TEST_F(Watches, ResumeAfterABrokenLinkWithoutAList) {
  kube::Credentials credentials = hub.credentials();
  Relay relay("127.0.0.1", credentials.server.substr(credentials.server.rfind(':') + 1));
  credentials.server = fmt::format("https://127.0.0.1:{}", relay.port());
  const Ref first = hub.create(watched);
  kube::Cluster cluster(own, credentials, "hub", "kferry-e2e");
  const kube::Cache<Document> cache(cluster, scope);
  ASSERT_TRUE(own.comes_to([&] { return cluster.live(); }));
  relay.hang_up();
  ASSERT_TRUE(own.comes_to([&] { return !cluster.live(); }));
  first.remove();
  relay.heal();
  ASSERT_TRUE(own.comes_to([&] { return cluster.live() && cache.all().empty(); }));
  EXPECT_EQ(own.lists, 1);
}

TEST_F(Watches, ALargeListIsReadWhole) {
  // The server compresses an answer from 128 KiB on.
  const Ref large =
      hub.create(Manifest(watched).with("data.text", Json(std::string(900'000, 'x'))));
  kube::Cluster cluster(own, hub.credentials(), "hub", "kferry-e2e");
  const kube::Cache<Document> cache(cluster, scope);
  ASSERT_TRUE(own.comes_to([&] { return cluster.live(); }));
  EXPECT_EQ(cache.find(large.key)->json["data"], large.fetch()["data"]);
}

TEST_F(Watches, ListAfterARestartOfTheServerOnlyIfTheirVersionHasExpired) {
  add_namespace(worker2);
  const Ref first = worker2.create(watched);
  {
    kube::Cluster cluster(own, worker2.credentials(), "worker-2", "kferry-e2e");
    const kube::Cache<Document> cache(cluster, scope);
    ASSERT_TRUE(own.comes_to([&] { return cluster.live(); }));
    ApiServer server("worker-2");
    server.stop();
    ASSERT_TRUE(own.comes_to([&] { return !cluster.live(); }));
    server.restore();
    ASSERT_TRUE(own.comes_to([&] { return cluster.live(); }));
    EXPECT_NE(cache.find(first.key), nullptr);
    EXPECT_EQ(own.lists, 1 + own.expiries);
    fmt::print("lists: {}, expiries: {}\n", own.lists, own.expiries);
  }
  await_recovery_of_worker2();
}

TEST_F(Watches, LeaveAConnectionThatTheServerHasRetired) {
  ApiServer server("worker-2");
  server.stop();
  setenv("KFERRY_SANDBOX_GOAWAY", "0.02", 1);
  server.restore();
  unsetenv("KFERRY_SANDBOX_GOAWAY");
  {
    kube::Client client(own, worker2.credentials());
    const Result<Json> list = worker2.try_call(read(kinds::kNamespace, {}, "list"));
    ASSERT_TRUE(list);
    const std::string path = fmt::format(
        "{}&resourceVersion={}", kube::Scope{.kind = &kinds::kNamespace}.path(), version_of(*list));
    bool is_open = false;
    std::optional<Result<void>> end;
    const kube::Handle watch =
        client.watch(path, 5min,
                     {.on_open = [&] { is_open = true; },
                      .on_event = [](auto /*type*/, const Json& /*object*/) {},
                      .on_end = [&](Result<void> how) { end = how; }});
    ASSERT_TRUE(own.comes_to([&] { return is_open; }));
    for (int i = 0; i < 2000 && !end; ++i) {
      bool is_answered = false;
      const kube::Handle call =
          client.call({.path = "/version", .pool = kube::ConnectionPool::Watches},
                      [&](const auto& /*answer*/) { is_answered = true; });
      ASSERT_TRUE(own.comes_to([&] { return is_answered; }));
    }
    ASSERT_TRUE(end);
    EXPECT_TRUE(*end) << end->error().message;
  }
  server.stop();
  server.restore();
  await_recovery_of_worker2();
}

}  // namespace
}  // namespace kferry::e2e
