#include "common/kube/client/response.h"

#include "common/base/text.h"

namespace kferry::kube {
namespace {

constexpr size_t kMaxMessageBytes = 1024;

Failure failure_of(int code, const Json& status) {
  if (code == 404) return Failure::NotFound;
  if (code == 409) {
    return status["reason"].str() == "AlreadyExists" ? Failure::AlreadyExists : Failure::Conflict;
  }
  if (code == 410) return Failure::Expired;
  if (code == 408 || code >= 500) return Failure::OutcomeUnknown;
  if (code == 401 || code == 429 || code < 400) return Failure::Unavailable;
  return Failure::Rejected;
}

}  // namespace

Error error_of(int code, const Json& status) {
  // Only a Status is quoted. Another body comes from a proxy, which may echo our headers.
  std::string message = bounded(status["message"].str(), kMaxMessageBytes);
  if (message.empty()) message = fmt::format("the server answered with HTTP status {}", code);
  return {failure_of(code, status), std::move(message)};
}

Result<Json> interpret(Response response) {
  Result<Json> body =
      response.document ? std::move(*response.document) : Json::parse_served(response.body);
  if (response.status / 100 == 2) {
    if (!body) body.error().kind = Failure::OutcomeUnknown;
    return body;
  }
  const bool is_status = body && (*body)["kind"].str() == "Status";
  Error error = error_of(response.status, is_status ? *body : Json());
  error.retry_after = response.retry_after;
  return std::unexpected(std::move(error));
}

Result<void> WatchDecoder::feed(const Piece& piece, const Handler& handler) {
  const std::vector<Result<Json>> parsed_here = lines_.feed(piece.bytes);
  for (const Result<Json>& event : piece.bytes.empty() ? piece.documents : parsed_here) {
    if (!event) return within("watch event", event.error());
    const Json& object = (*event)["object"];
    const std::string& type = (*event)["type"].str();
    if (type == "ERROR") {
      return std::unexpected(error_of(static_cast<int>(object["code"].integer()), object));
    }
    handler(type, object);
  }
  return {};
}

}  // namespace kferry::kube
