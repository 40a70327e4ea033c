#include "common/daemon/flags.h"

#include <CLI/CLI.hpp>
#include <sstream>

#include "common/base/version.h"

namespace kferry::daemon {

std::expected<Flags, EarlyExit> parse_flags(std::string_view program, std::string_view summary,
                                            int argc, const char* const* argv) {
  const std::vector<std::string> levels{"debug", "info", "warn", "error"};
  Flags flags;
  std::string level = "info";
  std::string format = "text";
  CLI::App app{std::string(summary), std::string(program)};
  app.set_version_flag("--version", fmt::format("{} {}", program, kVersion));
  app.add_option("--config", flags.config, "Kueue's Configuration, in YAML or JSON")
      ->type_name("FILE");
  app.add_option("--kubeconfig", flags.kubeconfig, "Default: $KUBECONFIG, then in-cluster")
      ->type_name("FILE");
  app.add_option("--namespace", flags.own_namespace,
                 "Where its Secrets are. Default: its own, else kueue-system")
      ->type_name("NS");
  app.add_option("--log-level", level, "Default: info")->check(CLI::IsMember(levels));
  app.add_option("--log-format", format, "Default: text")->check(CLI::IsMember({"text", "json"}));
  app.add_option("--shutdown-delay", flags.shutdown_delay_seconds,
                 "For how long it serves the webhook after SIGTERM. Default: 0")
      ->type_name("SECONDS")
      ->check(CLI::Range(0, 3600))
      ->take_last();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::ostringstream text;
    const int status = app.exit(error, text, text);
    return std::unexpected(EarlyExit{status == 0 ? 0 : 2, text.str()});
  }
  flags.log_level = static_cast<log::Level>(std::ranges::find(levels, level) - levels.begin());
  flags.log_format = format == "json" ? log::Format::Json : log::Format::Text;
  return flags;
}

}  // namespace kferry::daemon
