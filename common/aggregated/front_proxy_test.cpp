#include "common/aggregated/front_proxy.h"

#include <gtest/gtest.h>

#include "common/api/testing/objects.h"

namespace kferry::aggregated {
namespace {

const FrontProxy kProxy = FrontProxy::decode(testing::yaml(R"(
data:
  requestheader-username-headers: '["X-Other-User","X-Remote-User"]'
  requestheader-uid-headers: '["X-Remote-Uid"]'
  requestheader-group-headers: '["X-Remote-Group"]'
  requestheader-extra-headers-prefix: '["X-Remote-Extra-"]')"));

const serve::HttpRequest kFromAda{.headers = {{"x-remote-user", "ada"},
                                              {"x-remote-uid", "7"},
                                              {"x-remote-group", "a, b"},
                                              {"x-remote-group", "c"},
                                              {"x-remote-extra-example.com%2fscope", "read"},
                                              {"impersonate-user", "root"}}};

TEST(FrontProxy, ReadsTheHeadersThatTheApiServerHasPublished) {
  EXPECT_EQ(kProxy.user_named_in(kFromAda),
            (User{"ada", "7", {"a, b", "c"}, testing::yaml("example.com/scope: [read]")}));
  EXPECT_EQ(kProxy.user_named_in({.headers = {{"x-remote-group", "system:masters"}}}),
            std::nullopt);
}

TEST(FrontProxy, BelievesNoneWithoutACertificate) {
  serve::HttpRequest request = kFromAda;
  EXPECT_EQ(kProxy.authenticate(request), std::nullopt);
  request.certificates = {"not one"};
  EXPECT_EQ(kProxy.authenticate(request), std::nullopt);
}

}  // namespace
}  // namespace kferry::aggregated
