#include "common/aggregated/api.h"

namespace kferry::aggregated {

Task<> Call::authorize(Attributes attributes) const {
  static constexpr Kind kReview{"authorization.k8s.io", "v1", "SubjectAccessReview",
                                "subjectaccessreviews"};
  const auto& [verb, group, resource, subresource, ns, name] = attributes;
  Json review = new_object(kReview, {});
  review.edit("spec") =
      Json::object({{"user", user.name},
                    {"uid", user.uid},
                    {"groups", Json::of(user.groups)},
                    {"resourceAttributes", Json::object({{"verb", verb},
                                                         {"group", group},
                                                         {"resource", resource},
                                                         {"subresource", subresource},
                                                         {"namespace", ns},
                                                         {"name", name}})}})
          .set_nonempty("extra", user.extra);
  const Result<Json> answer =
      co_await kube::call(cluster, kube::request_for(create(kReview, std::move(review), "")));
  if (!answer) throw Refusal(503, "cannot check your rights: " + answer.error().message);
  if (answer->at("status.allowed").flag()) co_return;
  throw Refusal(
      403, fmt::format(
               R"({} is forbidden: User "{}" cannot {} resource "{}{}{}" {})", resource, user.name,
               verb, resource, subresource.empty() ? "" : "/", subresource,
               ns.empty() ? "at the cluster scope" : fmt::format("in the namespace \"{}\"", ns)));
}

Json resource_list(std::string_view api_version, std::span<const Resource> resources) {
  Json list = Json::object(
      {{"apiVersion", "v1"}, {"kind", "APIResourceList"}, {"groupVersion", api_version}});
  for (const Resource& each : resources) {
    list.edit("resources")
        .push(Json::object({{"name", each.name},
                            {"singularName", ""},
                            {"namespaced", each.namespaced},
                            {"kind", each.kind},
                            {"verbs", Json::of(each.verbs)}}));
  }
  return list;
}

void refuse_unknown_path() {
  throw Refusal(404, "the server could not find the requested resource");
}

}  // namespace kferry::aggregated
