// The forms of the console's answers.
#pragma once

#include "common/base/json.h"
#include "common/serve/http_server.h"

namespace kferry::kubectl::console {

constexpr std::string_view kApiPrefix = "/api/";
constexpr std::string_view kJsonType = "application/json";

// Its kind is Invalid, NotFound, Forbidden or Unavailable, and the page says what to do about each.
Json encode_error(const Error& error);
serve::HttpResponse failure(unsigned status, std::string_view kind, std::string message);
serve::HttpResponse answer(const Result<Json>& result);
// One of the page's files. Any other path is that of a screen, and gets the page.
serve::HttpResponse asset_at(std::string_view path);

}  // namespace kferry::kubectl::console
