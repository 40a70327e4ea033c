// The program's standard input, output and error.
#pragma once

#include "common/base/json.h"
#include "manager/kubectl/output/layout.h"

namespace kferry::kubectl {

bool input_is_terminal();
bool output_is_terminal();
// Colour needs a terminal, and neither NO_COLOR nor TERM=dumb. Bars follow the locale.
Style style_of_output();

// Ends the program if nobody is reading any more, as after `| head`.
void print(std::string_view text);
// One line of a list, escaped.
void print_indented(std::string_view line);
constexpr std::string_view kJsonPath = "jsonpath=";
// `format` is "json", "yaml", or that prefix and a template without mistakes.
void print_document(const Json& document, std::string_view format);
// One line on standard error, escaped.
void print_stderr(std::string_view text);
// Asks on standard error, and reads a line. Anything but "y" or "yes" is a no.
bool confirm(std::string_view question);

// The document that `-o json` and `-o yaml` give for several things.
Json list_of(Json::Array items);

}  // namespace kferry::kubectl
