#include "common/serve/admission_review.h"

#include <boost/algorithm/string/replace.hpp>

#include "common/base/text.h"

namespace kferry::serve {
namespace {

std::string pointer_to(std::string_view parent, std::string key) {
  boost::replace_all(key, "~", "~0");
  boost::replace_all(key, "/", "~1");
  return fmt::format("{}/{}", parent, key);
}

void add_operations(const Json& from, const Json& to, const std::string& path, Json& operations) {
  for (const auto& [key, value] : from.members()) {
    if (value.is_null() || !to[key].is_null()) continue;
    operations.push(Json::object({{"op", "remove"}, {"path", pointer_to(path, key)}}));
  }
  for (const auto& [key, value] : to.members()) {
    if (value.is_null() || value == from[key]) continue;
    if (value.is_object() && from[key].is_object()) {
      add_operations(from[key], value, pointer_to(path, key), operations);
    } else {
      operations.push(
          Json::object({{"op", "add"}, {"path", pointer_to(path, key)}, {"value", value}}));
    }
  }
}

}  // namespace

Json json_patch(const Json& from, const Json& to) {
  Json operations = Json::array();
  add_operations(from, to, "", operations);
  return operations;
}

void parse_review(const HttpRequest& request) {
  // Two versions of the largest object that etcd takes, at eight bytes a value.
  constexpr size_t kMostValues = 400'000;
  if (!request.progress.has_value())
    request.progress = Json::parse_at_most(kMostValues, request.body);
}

std::optional<HttpResponse> answer_review(const HttpRequest& request, const Mutator& mutate) {
  if (request.method != "POST") return HttpResponse{405, "send an AdmissionReview by POST\n"};
  parse_review(request);
  const auto& body = std::any_cast<const Result<Json>&>(request.progress);
  if (!body) return HttpResponse{400, body.error().message + "\n"};
  const Json& asked = (*body)["request"];
  const Json& subject = asked[asked["operation"].str() == "DELETE" ? "oldObject" : "object"];
  if (asked["uid"].str().empty() || !subject.is_object()) {
    return HttpResponse{400, "expected an AdmissionReview with request.uid and request.object\n"};
  }
  const std::optional<Result<Json>> mutated =
      mutate({subject["apiVersion"].str(), asked.at("kind.kind").str(), asked["namespace"].str(),
              asked["object"], asked["oldObject"], request.deferred, asked["subResource"].str(),
              asked["dryRun"].flag(), asked.at("userInfo.username").str(),
              asked.at("options.propagationPolicy").str()});
  if (!mutated) return {};
  Json answer = Json::object({{"allowed", mutated->has_value()}, {"uid", asked["uid"]}});
  if (!*mutated) {
    answer.edit("status") = Json::object({{"code", 403}, {"message", mutated->error().message}});
  } else if (const Json patch = json_patch(asked["object"], **mutated); !patch.empty()) {
    answer.edit("patch") = base64_encode(patch.dump());
    answer.edit("patchType") = "JSONPatch";
  }
  const Json review = Json::object({{"apiVersion", "admission.k8s.io/v1"},
                                    {"kind", "AdmissionReview"},
                                    {"response", std::move(answer)}});
  return HttpResponse{200, review.dump(), "application/json"};
}

}  // namespace kferry::serve
