// kubectl's JSONPath templates: text, {.a.b[0]}, {"text"}, {range ...}{end}, and in a path [*],
// [1:3], ['name'], .. and [?(@.a == "b")].
#pragma once

#include "common/base/json.h"

namespace kferry::kubectl {

// A key that is missing gives nothing. A mistake in the template is an error whatever the document.
Result<std::string> fill_template(std::string_view text, const Json& document);

}  // namespace kferry::kubectl
