#include "common/kube/loop/decoder.h"

#include <gtest/gtest.h>

#include "common/api/meta.h"

namespace kferry::kube {
namespace {

class ObjectReaderTest : public ::testing::Test {
 protected:
  static std::string object(std::string_view name, int version, std::string_view value) {
    return fmt::format(
        R"({{"data":"{2}","metadata":{{"name":"{0}","resourceVersion":"{1}","uid":"{0}"}}}})", name,
        version, value);
  }

  Json event(std::string_view type, const std::string& text) {
    decoded.clear();
    return *reader.read_event(fmt::format(R"({{"type":"{}","object":{}}})", type, text), decoder,
                              decoded);
  }

  // What a cache gets for that part of the last document.
  std::string taken(const Json& part) {
    std::string data;
    decoder->deliver(
        decoded, [&] { data = *std::static_pointer_cast<const std::string>(decoder->take(part)); });
    return data;
  }

  int decodings = 0;
  const std::shared_ptr<Decoder> decoder = std::make_shared<Decoder>([this](const Json& json) {
    ++decodings;
    return std::make_shared<const std::string>(json["data"].str());
  });
  ObjectReader reader;
  std::vector<Decoder::Decoded> decoded;
};

TEST_F(ObjectReaderTest, AWriteIsDecodedOnceThoughItIsAnsweredAndWatched) {
  const Json answer = *reader.read_answer(object("a", 7, "x") + "\n", decoder, decoded);
  EXPECT_EQ(answer["data"].str(), "x");
  EXPECT_EQ(taken(answer), "x");
  const Json repeated = event("MODIFIED", object("a", 7, "x"));
  EXPECT_EQ(repeated["type"].str(), "MODIFIED");
  EXPECT_EQ(version_of(repeated["object"]), 7U);
  EXPECT_EQ(key_of(repeated["object"]).name, "a");
  EXPECT_EQ(taken(repeated["object"]), "x");
  EXPECT_EQ(decodings, 1);
}

TEST_F(ObjectReaderTest, AnEventThatDiffersInAnyByteIsDecoded) {
  ASSERT_TRUE(reader.read_answer(object("a", 7, "x"), decoder, decoded));
  EXPECT_EQ(taken(event("MODIFIED", object("a", 7, "y"))["object"]), "y");
  EXPECT_EQ(event("DELETED", object("a", 7, "x"))["type"].str(), "DELETED");
  EXPECT_EQ(decodings, 3);
}

TEST_F(ObjectReaderTest, EachItemOfAListFindsItsOwnObjectAlsoWhereVersionsAreEqual) {
  const Json list =
      *reader.read_answer(fmt::format(R"({{"items":[{},{}],"metadata":{{"continue":"c"}}}})",
                                      object("a", 7, "x"), object("b", 7, "y")),
                          decoder, decoded);
  EXPECT_EQ(list.at("metadata.continue").str(), "c");
  EXPECT_EQ(taken(list["items"].item(1)) + taken(list["items"].item(0)), "yx");
  EXPECT_EQ(decodings, 2);
}

TEST_F(ObjectReaderTest, WhatIsNoObjectIsPassedOnWhole) {
  EXPECT_EQ(event("ERROR", R"({"code":410})").at("object.code").integer(), 410);
  EXPECT_EQ(version_of(event("BOOKMARK", R"({"metadata":{"resourceVersion":"9"}})")["object"]), 9U);
  EXPECT_EQ((*reader.read_answer(R"({"kind":"Status"})", decoder, decoded))["kind"].str(),
            "Status");
  EXPECT_FALSE(reader.read_event("{", decoder, decoded));
  EXPECT_EQ(decodings, 0);
}

}  // namespace
}  // namespace kferry::kube
