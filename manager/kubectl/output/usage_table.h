// The manager's report of usage, for a terminal and for a spreadsheet.
#pragma once

#include "common/base/json.h"
#include "manager/kubectl/output/layout.h"

namespace kferry::kubectl {

std::string usage_table(const Json& report, const Style& style);
// A name that a spreadsheet would take for a formula, a number or a date gets an apostrophe.
std::string usage_csv(const Json& report);

}  // namespace kferry::kubectl
