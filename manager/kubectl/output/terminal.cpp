#include "manager/kubectl/output/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>

#include "common/base/text.h"
#include "common/base/yaml.h"
#include "manager/kubectl/output/jsonpath.h"

namespace kferry::kubectl {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string value = lowercase(variable(name));
    if (!value.empty()) return value.contains("utf-8") || value.contains("utf8");
  }
  return false;
}

}  // namespace

bool input_is_terminal() { return isatty(STDIN_FILENO) != 0; }

bool output_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

Style style_of_output() {
  Style style{.unicode = locale_is_utf8()};
  if (!output_is_terminal()) return style;
  style.colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) style.width = size.ws_col;
  return style;
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return;
  if (errno != EPIPE) print_stderr(fmt::format("error: cannot write: {}", std::strerror(errno)));
  std::_Exit(1);
}

void print_indented(std::string_view line) { print("  " + printable(line) + "\n"); }

void print_document(const Json& document, std::string_view format) {
  if (format.starts_with(kJsonPath)) {
    print(fill_template(format.substr(kJsonPath.size()), document).value_or(""));
    return;
  }
  print(format == "json" ? print_json(document) : print_yaml(document));
}

void print_stderr(std::string_view text) { std::fprintf(stderr, "%s\n", printable(text).c_str()); }

bool confirm(std::string_view question) {
  std::fprintf(stderr, "%s [y/N] ", printable(question).c_str());
  std::string answer;
  std::getline(std::cin, answer);
  return lowercase(answer) == "y" || lowercase(answer) == "yes";
}

Json list_of(Json::Array items) {
  return Json::object({{"apiVersion", "v1"}, {"items", std::move(items)}, {"kind", "List"}});
}

}  // namespace kferry::kubectl
