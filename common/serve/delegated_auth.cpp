#include "common/serve/delegated_auth.h"

#include <openssl/sha.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/kube/loop/log.h"

namespace kferry::serve {
namespace {

constexpr Kind kTokenReview{"authentication.k8s.io", "v1", "TokenReview", "tokenreviews"};
constexpr Kind kAccessReview{"authorization.k8s.io", "v1", "SubjectAccessReview",
                             "subjectaccessreviews"};

// Empty if the request has none.
std::string_view token_in(const HttpRequest& request) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view authorization = request.header("authorization");
  if (lowercase(authorization.substr(0, kScheme.size())) != kScheme) return {};
  const std::string_view token = authorization.substr(kScheme.size());
  return std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; }) ? token : "";
}

std::string digest_of(std::string_view token) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

}  // namespace

DelegatedAuth::DelegatedAuth(kube::Loop& loop, kube::Credentials credentials, std::string path)
    : client_(loop, std::move(credentials)), path_(std::move(path)) {}

std::optional<HttpResponse> DelegatedAuth::guard(
    const HttpRequest& request, const std::function<std::optional<HttpResponse>()>& answer) {
  const std::string_view token = token_in(request);
  if (token.empty()) return HttpResponse{401, "send a bearer token\n"};
  Bearer* bearer = find_or_add(token);
  if (bearer == nullptr) return HttpResponse{429, "too many unknown tokens; try again shortly\n"};
  if (!bearer->review && now() >= bearer->expires) authenticate(*bearer, token);
  if (bearer->review && now() - bearer->asked_at < kReviewTimeout) return {};
  switch (bearer->review ? Outcome::Failed : bearer->outcome) {
    case Outcome::Allowed:
      return answer();
    case Outcome::Unauthenticated:
      return HttpResponse{401, "the API server does not accept this token\n"};
    case Outcome::Forbidden:
      return HttpResponse{403, fmt::format("{} may not get {}\n", printable(bearer->user), path_)};
    case Outcome::Failed:
      break;
  }
  if (is_trusted(*bearer)) return answer();
  return HttpResponse{503, "the API server has not reviewed this token; see the daemon's log\n"};
}

bool DelegatedAuth::is_trusted(const Bearer& bearer) const {
  return bearer.last_allowed && now() - *bearer.last_allowed < kAllowTtlInOutage;
}

DelegatedAuth::Bearer* DelegatedAuth::find_or_add(std::string_view token) {
  const std::string digest = digest_of(token);
  if (const auto found = bearers_.find(digest); found != bearers_.end()) return &found->second;
  std::erase_if(bearers_, [this](const auto& entry) {
    const Bearer& each = entry.second;
    return !each.review && now() >= each.expires && !is_trusted(each);
  });
  const auto untrusted = std::ranges::count_if(
      bearers_, [this](const auto& entry) { return !is_trusted(entry.second); });
  return std::cmp_less(untrusted, kMaxUntrustedTokens) ? &bearers_[digest] : nullptr;
}

void DelegatedAuth::authenticate(Bearer& bearer, std::string_view token) {
  bearer.asked_at = now();
  ask(bearer, kTokenReview, Json::object({{"token", token}}), [this, &bearer](const Json& status) {
    if (status["authenticated"].flag()) {
      authorize(bearer, status["user"]);
    } else {
      record_outcome(bearer, Outcome::Unauthenticated);
    }
  });
}

void DelegatedAuth::authorize(Bearer& bearer, const Json& user) {
  bearer.user = user["username"].str();
  Json spec =
      Json::object({{"nonResourceAttributes", Json::object({{"path", path_}, {"verb", "get"}})},
                    {"user", bearer.user}});
  for (const std::string_view field : {"uid", "groups", "extra"})
    spec.set_nonempty(field, user[field]);
  ask(bearer, kAccessReview, std::move(spec), [this, &bearer](const Json& status) {
    record_outcome(bearer, status["allowed"].flag() ? Outcome::Allowed : Outcome::Forbidden);
  });
}

void DelegatedAuth::ask(Bearer& bearer, const Kind& kind, Json spec,
                        std::function<void(const Json&)> on_status) {
  Json review = Json::object(
      {{"apiVersion", kind.api_version()}, {"kind", kind.name}, {"spec", std::move(spec)}});
  bearer.review = client_.call(
      kube::request_for(create(kind, std::move(review), "ask for a review")),
      [this, &bearer, &kind, on_status = std::move(on_status)](const Result<Json>& answer) {
        if (answer) {
          on_status((*answer)["status"]);
          return;
        }
        if (std::exchange(logged_problem_, answer.error().message) != answer.error().message)
          log::error("cannot create a {} for {}: {}", kind.name, path_, logged_problem_);
        record_outcome(bearer, Outcome::Failed);
      });
}

void DelegatedAuth::record_outcome(Bearer& bearer, Outcome outcome) {
  const bool allowed = outcome == Outcome::Allowed;
  bearer.review.reset();
  bearer.outcome = outcome;
  bearer.expires = now() + (allowed ? kAllowTtl : kDenyTtl);
  if (outcome == Outcome::Failed) return;
  bearer.last_allowed = allowed ? std::optional(now()) : std::nullopt;
  logged_problem_.clear();
}

}  // namespace kferry::serve
