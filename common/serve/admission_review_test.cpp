#include "common/serve/admission_review.h"

#include <gtest/gtest.h>

#include "common/api/testing/objects.h"
#include "common/base/text.h"

namespace kferry::serve {
namespace {

using testing::yaml;

Json answer(const Result<Json>& mutated) {
  const Json review = yaml("request: {uid: u, object: {a: 1}}");
  return Json::parse_own(answer_review({"POST", "/", review.dump()}, [&](const webhook::Review&) {
                           return mutated;
                         })->body)["response"];
}

TEST(AdmissionReview, AllowsPatchesOrRefuses) {
  EXPECT_EQ(answer(yaml("a: 1")), yaml("{uid: u, allowed: true}"));
  EXPECT_EQ(base64_decode(answer(yaml("a: 2"))["patch"].str()),
            R"([{"op":"add","path":"/a","value":2}])");
  EXPECT_EQ(answer(invalid("no")),
            yaml("{uid: u, allowed: false, status: {code: 403, message: 'no'}}"));
}

TEST(AdmissionReview, AnythingElseIsABadRequest) {
  for (const char* body : {"", "[]", R"({"request":{"uid":"u","object":3}})"}) {
    EXPECT_EQ(answer_review({"POST", "/", body}, nullptr)->status, 400U) << body;
  }
}

TEST(AdmissionReview, WithTooManyValuesIsRefusedBeforeItsEndIsRead) {
  std::string body = "[";
  for (int i = 0; i < 500'000; ++i) body += "0,";
  EXPECT_EQ(answer_review({"POST", "/", body + "nonsense"}, nullptr)->body,
            "JSON has more than 400000 values\n");
}

TEST(JsonPatch, EscapesKeysAndAddsMissingParentsWhole) {
  EXPECT_EQ(json_patch(yaml("{m: {gone: 1}}"), yaml("{m: {a/b~c: 1}, n: {x: 1}}")), yaml(R"(
- {op: remove, path: /m/gone}
- {op: add, path: /m/a~1b~0c, value: 1}
- {op: add, path: /n, value: {x: 1}})"));
}

}  // namespace
}  // namespace kferry::serve
