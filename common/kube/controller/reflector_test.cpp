// What follows a broken watch.
#include <gmock/gmock.h>

#include "common/api/queues.h"
#include "common/api/testing/objects.h"
#include "common/kube/controller/cache.h"
#include "common/kube/testing/fake_loop.h"

namespace kferry::kube {
namespace {

using testing::flavor;

class BrokenWatch : public ::testing::Test {
 protected:
  BrokenWatch() {
    serve_from(server);
    for (testing::FakeServer* each : {&server, &backup}) each->add(flavor("old"));
    loop.run_for(1min);
  }

  void serve_from(testing::FakeServer& source) {
    server.intercept = [this, &source](const Request& request) -> std::optional<Result<Response>> {
      if (!request.path.contains("limit=")) return {};
      ++lists;
      return &source != &server ? std::optional(source.handle(request)) : std::nullopt;
    };
  }

  void break_link() {
    server.silent = true;
    loop.run_for(Client::kProbeAfter + Client::kAnswerDeadline);
    ASSERT_FALSE(cluster.live());
    lists = 0;
  }

  void mend_link() {
    server.silent = false;
    loop.run_for(1s + Reflector::kRepeatDeadline);
    ASSERT_TRUE(cluster.live());
  }

  // Gives the cache a write that the server does not have, as before a restore.
  void answer_with(const Json& object) {
    server.intercept = [&](const Request& /*request*/) { return Response{201, object.dump()}; };
    const Handle call = cluster.apply(create(kinds::kResourceFlavor, object, "test"), [](auto) {});
    loop.run_for(0s);
    serve_from(server);
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const ResourceFlavor* each : flavors.all()) all.push_back(each->meta.key.name);
    return all;
  }

  testing::FakeLoop loop;
  testing::FakeServer& server = loop.server("a");
  testing::FakeServer& backup = loop.server("b");
  Cluster cluster{loop, testing::FakeLoop::credentials("a"), "a", "test"};
  Cache<ResourceFlavor> flavors{cluster};
  int lists = 0;
};

TEST_F(BrokenWatch, IsResumedWithoutAList) {
  server.add(flavor("gone"));
  server.remove(kinds::kResourceFlavor, {.name = "gone"});
  loop.run_for(0s);
  break_link();
  server.add(flavor("new"));
  server.remove(kinds::kResourceFlavor, {.name = "old"});
  mend_link();
  EXPECT_THAT(names(), ::testing::ElementsAre("new"));
  EXPECT_EQ(lists, 0);
}

TEST_F(BrokenWatch, DoesNotBringBackWhatHadGoneBeforeTheList) {
  server.add(flavor("gone"));
  server.remove(kinds::kResourceFlavor, {.name = "gone"});
  Cache<ResourceFlavor> later(cluster);
  loop.run_for(1min);
  later.on_change([](const auto& change) { FAIL() << change.key(); });
  break_link();
  mend_link();
  EXPECT_EQ(later.all().size(), 1U);
}

TEST_F(BrokenWatch, IsListedAgainIfItsVersionHasExpired) {
  break_link();
  server.add(flavor("new"));
  server.compact();
  mend_link();
  EXPECT_THAT(names(), ::testing::ElementsAre("new", "old"));
  EXPECT_EQ(lists, 1);
}

TEST_F(BrokenWatch, IsListedAgainIfTheServerHasNotReachedTheLastWrite) {
  answer_with(backup.add(flavor("lost")));
  break_link();
  mend_link();
  EXPECT_THAT(names(), ::testing::ElementsAre("old"));
}

TEST_F(BrokenWatch, IsListedAgainIfAnotherWriteHasTheLastOnesVersion) {
  answer_with(backup.add(flavor("lost")));
  break_link();
  server.add(flavor("other"));
  mend_link();
  EXPECT_THAT(names(), ::testing::ElementsAre("old", "other"));
}

}  // namespace
}  // namespace kferry::kube
