#include "e2e/sandbox/node/script.h"

#include <algorithm>
#include <string>
#include <vector>

#include "common/api/meta.h"
#include "common/base/text.h"

namespace kferry::node {
namespace {

// Stands for kAwaitFinish, whose own semicolons must not split it.
constexpr std::string_view kAwaitToken = "<await-finish>";

std::string_view take_until(std::string_view& text, std::string_view separator) {
  const size_t end = text.find(separator);
  std::string_view part = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + separator.size());
  part.remove_prefix(std::min(part.find_first_not_of(' '), part.size()));
  return part.substr(0, part.find_last_not_of(' ') + 1);
}

std::string shell_text(const std::vector<std::string>& words) {
  const bool through_shell = words.size() >= 3 && words[0].ends_with("sh") && words[1] == "-c";
  std::string text = through_shell ? words[2] : join(words, " ");
  for (size_t at = 0; (at = text.find(kAwaitFinish)) != std::string::npos;) {
    text.replace(at, kAwaitFinish.size(), kAwaitToken);
  }
  std::ranges::replace(text, '\n', ';');
  return text;
}

Result<Duration> parse_sleep(std::string_view argument) {
  const bool has_unit = argument.find_first_of("smh") != std::string_view::npos;
  return parse_duration(fmt::format("{}{}", argument, has_unit ? "" : "s"));
}

// Adds one command to the script, and says whether the shell gets past it.
bool take_step(std::string_view step, Script& script) {
  const std::string_view program = take_until(step, " ");
  if (program == "exit") {
    if (!step.empty()) script.exit_code = static_cast<int>(parse_integer(step).value_or(2) & 255);
    return false;
  }
  script.exit_code = program == "false" ? 1 : 0;
  if (program == "true" || program == "false") return true;
  if (program == "echo" || (program == "seq" && parse_integer(step) > 0)) {
    Output output{script.sleep_after_finish.value_or(script.sleep),
                  script.sleep_after_finish.has_value()};
    if (program == "seq") {
      output.lines = *parse_integer(step);
    } else {
      output.text = step.substr(0, step.find(" >&2"));
      std::erase_if(*output.text, [](char c) { return c == '"' || c == '\''; });
    }
    script.outputs.push_back(std::move(output));
    return true;
  }
  if (program == kAwaitToken) {
    script.sleep_after_finish = script.sleep_after_finish.value_or(Duration{});
    return true;
  }
  if (const Result<Duration> time = parse_sleep(step); program == "sleep" && time) {
    (script.sleep_after_finish ? *script.sleep_after_finish : script.sleep) += *time;
    return true;
  }
  script.exit_code.reset();
  return false;
}

}  // namespace

Script parse_script(const Json& words) {
  const std::string text = shell_text(words.strings());
  Script script;
  for (std::string_view rest = text; !rest.empty();) {
    for (std::string_view chain = take_until(rest, ";"); !chain.empty();) {
      if (!take_step(take_until(chain, "&&"), script)) return script;
      if (script.exit_code != 0) break;
    }
  }
  return script;
}

}  // namespace kferry::node
