#include "common/daemon/flags.h"

#include <gmock/gmock.h>

namespace kferry::daemon {
namespace {

using ::testing::HasSubstr;

std::expected<Flags, EarlyExit> parse(std::vector<const char*> arguments) {
  arguments.insert(arguments.begin(), "program");
  return parse_flags("program", "", static_cast<int>(arguments.size()), arguments.data());
}

TEST(Flags, AreRead) {
  const Flags flags =
      *parse({"--config", "c", "--kubeconfig=k", "--namespace", "n", "--log-level", "warn",
              "--log-format", "json", "--shutdown-delay=10", "--shutdown-delay=3"});
  EXPECT_EQ(flags.shutdown_delay_seconds, 3);
  EXPECT_EQ(flags.config + flags.kubeconfig + flags.own_namespace, "ckn");
  EXPECT_EQ(flags.log_level, log::Level::Warn);
  EXPECT_EQ(flags.log_format, log::Format::Json);
}

TEST(Flags, ABadOneIsNamed) {
  for (const char* bad : {"--nope", "--log-level", "--config", "--shutdown-delay"}) {
    const EarlyExit exit = parse({bad}).error();
    EXPECT_EQ(exit.status, 2);
    EXPECT_THAT(exit.text, HasSubstr(bad));
  }
  EXPECT_THAT(parse({"--log-format", "xml"}).error().text, HasSubstr("--log-format: xml"));
}

TEST(Flags, HelpAndVersionSucceed) {
  EXPECT_EQ(parse({"--help"}).error().status, 0);
  EXPECT_THAT(parse({"--version"}).error().text, ::testing::StartsWith("program 0."));
}

}  // namespace
}  // namespace kferry::daemon
