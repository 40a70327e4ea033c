// kubectl-kferry: reads the command line, and runs a command.
#include <CLI/CLI.hpp>
#include <algorithm>

#include "common/base/text.h"
#include "common/base/version.h"
#include "common/kube/loop/log.h"
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/commands/completion.h"
#include "manager/kubectl/output/jsonpath.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {
namespace {

constexpr size_t kHelpColumn = 36;
constexpr std::string_view kAboutCompletion =
    "For completion, set up kubectl's own (kubectl completion --help), and have\n"
    "kubectl_complete-kferry, which comes with this program, on your PATH.";

void add_flag(CLI::App& app, const Flag& flag, Options& options) {
  std::string names =
      flag.letter.empty() ? std::string(flag.name) : fmt::format("{},{}", flag.letter, flag.name);
  std::string help(flag.help);
  if (const auto* on = std::get_if<bool Options::*>(&flag.target)) {
    app.add_flag(names, options.**on, help);
    return;
  }
  if (const auto* list = std::get_if<std::vector<std::string> Options::*>(&flag.target)) {
    app.add_option(names, options.**list, help)
        ->type_name(std::string(flag.value_name))
        ->allow_extra_args(false);
    return;
  }
  std::string& value = options.*std::get<std::string Options::*>(flag.target);
  if (flag.takes_word() && !flag.choices.empty()) help += ": " + join(flag.choices, ", ");
  CLI::Option* option =
      flag.takes_word()
          ? app.add_option(names, value, help)->type_name(std::string(flag.value_name))
          : app.add_flag(fmt::format("{}{{{}}}", names, flag.bare_value), value, help);
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  if (flag.choices.empty()) return;
  option->check([&flag](std::string given) {
    if (!given.starts_with(kJsonPath) || std::ranges::count(flag.choices, kJsonPath) == 0)
      return CLI::IsMember(flag.choices)(given);
    const Result<std::string> filled = fill_template(given.substr(kJsonPath.size()), Json());
    return filled ? "" : "jsonpath: " + filled.error().message;
  });
}

void add_command(CLI::App& app, const Command& command, Options& options) {
  CLI::App* sub = app.add_subcommand(std::string(command.name), std::string(command.help));
  if (!command.argument.empty())
    sub->add_option(std::string(command.argument), options.arguments,
                    std::string(command.argument_help))
        ->type_name("");
  for (const Flag& flag : command.flags) add_flag(*sub, flag, options);
  for (const Flag& flag : kGlobalFlags) add_flag(*sub, flag, options);
  sub->footer("Examples:\n  " + join(split(command.examples, '\n'), "\n  "));
}

// In reverse, as CLI11 wants them. kubectl also takes -o=json, which CLI11 would read as "=json".
std::vector<std::string> words_for_parser(std::vector<std::string> words) {
  for (std::string& word : words) {
    if (word.size() > 3 && word[0] == '-' && word[1] != '-' && word[2] == '=') word.erase(2, 1);
  }
  std::ranges::reverse(words);
  return words;
}

int run(std::vector<std::string> words) {
  log::configure(log::Level::Off, log::Format::Text);
  if (!words.empty() && words.front() == "__complete") {
    print(complete({words.begin() + 1, words.end()}, look_up_names));
    return 0;
  }
  Options options;
  if (const auto dashes = std::ranges::find(words, "--"); dashes != words.end()) {
    options.command.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  CLI::App app{"Shows where kferry's jobs are and why they wait, and looks after its workers.",
               "kubectl kferry"};
  app.get_formatter()->column_width(kHelpColumn);
  app.set_version_flag("--version", fmt::format("kubectl-kferry {}", kVersion));
  app.require_subcommand(0, 1);
  for (const Flag& flag : kGlobalFlags) add_flag(app, flag, options);
  // It has always been accepted before the command as well.
  app.add_flag("-A,--all-namespaces", options.all_namespaces)->group("");
  for (const Command& command : kCommands) add_command(app, command, options);
  app.footer(std::string(kAboutCompletion));
  try {
    app.parse(words_for_parser(std::move(words)));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    print_stderr(fmt::format("error: {}; see --help", error.what()));
    return 2;
  }
  if (app.get_subcommands().empty()) {
    print(app.help());
    return 2;
  }
  const auto command =
      std::ranges::find(kCommands, app.get_subcommands().front()->get_name(), &Command::name);
  if (command->run != run_exec)
    std::ranges::move(options.command, std::back_inserter(options.arguments));
  const Result<std::unique_ptr<Session>> session = Session::open(options);
  const Result<void> outcome = session ? command->run(**session) : std::unexpected(session.error());
  if (!outcome) print_stderr("error: " + outcome.error().message);
  return outcome ? 0 : 1;
}

}  // namespace
}  // namespace kferry::kubectl

int main(int argc, char** argv) {
  try {
    return kferry::kubectl::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
