#include "common/metrics/endpoint.h"

#include <gmock/gmock.h>

#include "common/kube/testing/fake_loop.h"
#include "common/metrics/metered_loop.h"

namespace kferry::metrics {
namespace {

TEST(Endpoint, ATakenAddressIsAnErrorOnlyIfItWasAskedFor) {
  testing::FakeLoop loop;
  LoopMeter source(loop);
  Endpoint endpoint(loop, testing::FakeLoop::credentials("api"), source);
  Config config{.metrics = {.address = ListenAddress{"127.0.0.1", 0}}};
  auto first = endpoint.listen(config).value();
  ASSERT_NE(first, nullptr);
  config.metrics.address = ListenAddress{"127.0.0.1", first->port()};
  EXPECT_EQ(endpoint.listen(config), nullptr);

  config.metrics.address_is_chosen = true;
  const auto refused = endpoint.listen(config);
  ASSERT_FALSE(refused);
  EXPECT_THAT(refused.error().message, ::testing::StartsWith("cannot listen on 127.0.0.1:"));

  first.reset();
  config.metrics.address_is_chosen = false;
  config.health = config.metrics.address;
  EXPECT_EQ(endpoint.listen(config), nullptr);
  config.metrics.address.reset();
  EXPECT_EQ(endpoint.listen(config), nullptr);
}

}  // namespace
}  // namespace kferry::metrics
