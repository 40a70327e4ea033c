// The daemons' command line.
#pragma once

#include <expected>
#include <string>

#include "common/kube/loop/log.h"

namespace kferry::daemon {

struct Flags {
  std::string config;
  std::string kubeconfig;
  std::string own_namespace;
  log::Level log_level = log::Level::Info;
  log::Format log_format = log::Format::Text;
  int shutdown_delay_seconds = 0;
};

// Help, the version or a usage error, after which the program ends.
struct EarlyExit {
  int status = 0;
  std::string text;
};

std::expected<Flags, EarlyExit> parse_flags(std::string_view program, std::string_view summary,
                                            int argc, const char* const* argv);

}  // namespace kferry::daemon
