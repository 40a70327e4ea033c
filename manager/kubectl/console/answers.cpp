#include "manager/kubectl/console/answers.h"

#include <algorithm>

#include "manager/kubectl/console/assets.h"

namespace kferry::kubectl::console {
namespace {

std::string_view content_type_of(std::string_view path) {
  if (path.ends_with(".html")) return "text/html; charset=utf-8";
  if (path.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (path.ends_with(".css")) return "text/css; charset=utf-8";
  if (path.ends_with(".svg")) return "image/svg+xml";
  return path.ends_with(".woff2") ? "font/woff2" : "text/plain; charset=utf-8";
}

std::pair<unsigned, std::string_view> status_and_kind(const Error& error) {
  switch (error.kind) {
    case Failure::NotFound:
      return {404, "NotFound"};
    case Failure::Rejected:
      return {403, "Forbidden"};
    case Failure::Unavailable:
    case Failure::OutcomeUnknown:
    case Failure::Expired:
      return {503, "Unavailable"};
    default:
      return {400, "Invalid"};
  }
}

}  // namespace

Json encode_error(const Error& error) {
  return Json::object({{"kind", status_and_kind(error).second}, {"message", error.message}});
}

serve::HttpResponse failure(unsigned status, std::string_view kind, std::string message) {
  return {status, Json::object({{"kind", kind}, {"message", std::move(message)}}).dump(),
          kJsonType};
}

serve::HttpResponse answer(const Result<Json>& result) {
  if (result) return {200, result->dump(), kJsonType};
  return {status_and_kind(result.error()).first, encode_error(result.error()).dump(), kJsonType};
}

serve::HttpResponse asset_at(std::string_view path) {
  const bool is_file =
      path.starts_with("/assets/") || path.substr(0, path.find('/', 1)).contains('.');
  const std::span<const Asset> all = assets();
  const auto found = std::ranges::find(all, is_file ? path : "/index.html", &Asset::path);
  if (found == all.end()) return failure(404, "NotFound", "there is no such file");
  return {200, {found->bytes.begin(), found->bytes.end()}, content_type_of(found->path)};
}

}  // namespace kferry::kubectl::console
