// The wire format of a mutating admission webhook.
#pragma once

#include "common/serve/http_server.h"
#include "common/webhook/review.h"

namespace kferry::serve {

// The object as it should be stored, or why it is refused. Nothing means: ask again shortly.
using Mutator = std::function<std::optional<Result<Json>>(const webhook::Review&)>;

// The part of answer_review() that another thread can do ahead of it.
void parse_review(const HttpRequest& request);
std::optional<HttpResponse> answer_review(const HttpRequest& request, const Mutator& mutate);

// The JSON Patch (RFC 6902) between two objects. Lists are replaced whole.
Json json_patch(const Json& from, const Json& to);

}  // namespace kferry::serve
