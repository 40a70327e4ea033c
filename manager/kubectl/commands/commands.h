// The commands, each in the file of its name, and their flags as data for the parser and for
// completion.
#pragma once

#include <variant>

#include "manager/kubectl/cli/session.h"

namespace kferry::kubectl {

// What a word can be completed with.
enum class Completes { Nothing, Files, Contexts, Namespaces, Jobs, Workers, Configs };

struct Flag {
  std::string_view name;    // Such as "--namespace".
  std::string_view letter;  // Such as "-n".
  std::variant<bool Options::*, std::string Options::*, std::vector<std::string> Options::*> target;
  std::string_view help;
  std::string_view value_name;
  Completes completes = Completes::Nothing;
  std::vector<std::string> choices;
  // If set, its value when it is given bare. Any other must then follow an equals sign.
  std::string_view bare_value;

  bool takes_word() const {
    return !std::holds_alternative<bool Options::*>(target) && bare_value.empty();
  }
};

struct Command {
  std::string_view name;
  std::string_view help;
  Result<void> (*run)(Session&) = nullptr;
  std::string_view argument;  // Empty if it takes none.
  std::string_view argument_help;
  Completes completes = Completes::Nothing;
  std::vector<Flag> flags;
  std::string_view examples;
};

// They may stand before or after the command.
extern const std::vector<Flag> kGlobalFlags;
extern const std::vector<Command> kCommands;

Result<void> run_status(Session& session);
Result<void> run_ui(Session& session);
Result<void> run_get(Session& session);
Result<void> run_explain(Session& session);
Result<void> run_try(Session& session);
Result<void> run_usage(Session& session);
Result<void> run_logs(Session& session);
Result<void> run_pods(Session& session);
Result<void> run_exec(Session& session);
Result<void> run_port_forward(Session& session);
Result<void> run_wait(Session& session);
Result<void> run_stop(Session& session);
Result<void> run_resume(Session& session);
Result<void> run_cancel(Session& session);
Result<void> run_priority(Session& session);
Result<void> run_move(Session& session);
Result<void> run_join(Session& session);
Result<void> run_cordon(Session& session);
Result<void> run_uncordon(Session& session);
Result<void> run_drain(Session& session);
Result<void> run_abandon(Session& session);
Result<void> run_doctor(Session& session);

}  // namespace kferry::kubectl
