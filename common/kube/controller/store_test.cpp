#include "common/kube/controller/store.h"

#include <gmock/gmock.h>

namespace kferry::kube {
namespace {

using ::testing::ElementsAre;

Json object(const char* name, int version, const char* uid = "u") {
  return Json::object({{"metadata", Json::object({{"name", name},
                                                  {"uid", uid},
                                                  {"resourceVersion", std::to_string(version)}})}});
}

Store::Item item_of(Meta meta) {
  struct Object {
    Meta meta;
  };
  return Store::Item::of<Object>(CachedObject(std::make_shared<const Object>(std::move(meta))));
}

class StoreTest : public ::testing::Test {
 protected:
  void list(const std::vector<Json>& objects, uint64_t version) {
    store.begin_list();
    for (const Json& each : objects) store.add_listed(each);
    store.end_list(version);
  }

  void note(const Store::Change& change) {
    const Meta& meta = (change.after != nullptr ? change.after : change.before)->meta();
    const char* removal = change.final_version ? " gone" : " missed";
    seen.push_back(fmt::format("{}@{}{}", meta.key.name, meta.version,
                               change.after != nullptr ? "" : removal));
  }

  std::vector<std::string> seen;
  Store store{{.decode = [](const Json& json) { return item_of(decode_meta(json)); },
               .on_change = [this](const Store::Change& change) { note(change); }}};
};

TEST_F(StoreTest, OurOwnWriteShowsAtOnceAndOlderEventsCannotUndoIt) {
  list({object("a", 1)}, 1);
  store.take_answer(object("a", 3));
  store.take_event("MODIFIED", object("a", 2));
  store.take_event("MODIFIED", object("a", 3));
  EXPECT_THAT(seen, ElementsAre("a@1", "a@3"));
}

TEST_F(StoreTest, ALateAnswerDoesNotBringBackWhatWasDeleted) {
  list({object("a", 1)}, 1);
  store.take_event("DELETED", object("a", 3));
  store.take_answer(object("a", 2));
  EXPECT_THAT(seen, ElementsAre("a@1", "a@3 gone"));
}

TEST_F(StoreTest, AWriteThatChangedNothingWakesNobody) {
  list({object("a", 1)}, 1);
  store.take_answer(object("a", 1));
  EXPECT_THAT(seen, ElementsAre("a@1"));
}

TEST_F(StoreTest, ANewListReportsOnlyWhatChangedInTheGap) {
  list({object("a", 1), object("b", 2), object("c", 3)}, 3);
  seen.clear();
  list({object("a", 1), object("c", 5, "another")}, 5);
  EXPECT_THAT(seen, ElementsAre("b@2 missed", "c@3 missed", "c@5"));
}

TEST_F(StoreTest, AWriteDuringAListOutlivesIt) {
  store.begin_list();
  store.take_answer(object("a", 9));
  store.end_list(8);
  EXPECT_THAT(seen, ElementsAre("a@9"));
}

TEST_F(StoreTest, AListIsRightEvenIfVersionsWentBack) {
  list({object("a", 9)}, 9);
  list({object("a", 2)}, 2);
  store.take_event("MODIFIED", object("a", 3));
  store.take_event("BOOKMARK", object("", 7));
  EXPECT_THAT(seen, ElementsAre("a@9", "a@2", "a@3"));
  EXPECT_EQ(store.version(), 7U);
}

}  // namespace
}  // namespace kferry::kube
