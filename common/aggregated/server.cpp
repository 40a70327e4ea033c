#include "common/aggregated/server.h"

#include <sys/resource.h>

#include <ranges>

#include "common/base/text.h"
#include "common/kube/credentials/url.h"

namespace kferry::aggregated {
namespace {

constexpr std::string_view kPrefix = "/apis/";

Json status_of(const Refusal& refusal) {
  static const std::map<unsigned, std::string_view> kReasons{
      {400, "BadRequest"},       {401, "Unauthorized"}, {403, "Forbidden"},      {404, "NotFound"},
      {405, "MethodNotAllowed"}, {409, "Conflict"},     {429, "TooManyRequests"}};
  return Json::object({{"apiVersion", "v1"},
                       {"kind", "Status"},
                       {"status", "Failure"},
                       {"code", int64_t{refusal.code}},
                       {"reason", kReasons.contains(refusal.code) ? kReasons.at(refusal.code)
                                                                  : "ServiceUnavailable"},
                       {"message", printable(refusal.what())}});
}

// Streams must not take the files that dispatch needs, and many hosts begin with a limit of 1,024.
void allow_many_files() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

void Server::start(serve::HttpServer& listener) {
  allow_many_files();
  listener.hand_over(std::string(kPrefix), streams_);
  thread_ = std::thread([this] { loop_.run_until([this] { return is_stopping_; }); });
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a bug throws, and ending the program is right.
Server::~Server() {
  if (!thread_.joinable()) return;
  const kube::Handle stop = loop_.after({}, [this] { is_stopping_ = true; });
  thread_.join();
}

Task<std::optional<serve::HttpResponse>> Server::answer(const serve::HttpRequest* request,
                                                        kube::Connection* connection) {
  bool is_known = false;
  try {
    const Json document = co_await route(request, connection, &is_known);
    if (document.is_null()) co_return std::nullopt;
    co_return serve::HttpResponse{200, document.dump(), "application/json", is_known};
  } catch (const Refusal& refusal) {
    co_return serve::HttpResponse{refusal.code, status_of(refusal).dump(), "application/json",
                                  is_known};
  }
}

Task<Json> Server::route(const serve::HttpRequest* request, kube::Connection* connection,
                         bool* is_authenticated) {
  for (const std::unique_ptr<Group>& group : groups_) {
    const std::string root = fmt::format("{}{}", kPrefix, group->api_version());
    // The API server's verdict on our availability must depend on nothing, and this is no secret.
    if (request->path == root) co_return resource_list(group->api_version(), group->resources());
    if (!request->path.starts_with(root + "/")) continue;
    Call call{*request, co_await authenticate(request), {}, *connection, cluster_};
    *is_authenticated = true;
    for (const auto& part :
         std::views::split(std::string_view(request->path).substr(root.size() + 1), '/')) {
      if (!is_dns_name(call.path.emplace_back(std::string_view(part)))) refuse_unknown_path();
    }
    co_return co_await group->serve(&call);
  }
  refuse_unknown_path();
}

Task<User> Server::authenticate(const serve::HttpRequest* request) {
  if (!front_proxy_ || loop_.now().steady - front_proxy_read_at_ > kFrontProxyTtl) {
    front_proxy_read_at_ = loop_.now().steady;
    const Result<Json> published = co_await kube::call(
        cluster_, {.path = kube::path_of(kinds::kConfigMap, FrontProxy::kPublishedIn)});
    if (published) front_proxy_ = FrontProxy::decode(*published);
    if (!front_proxy_)
      throw Refusal(503,
                    "cannot read how to recognize the API server: " + published.error().message);
  }
  if (front_proxy_->authorities.empty())
    throw Refusal(503,
                  "the API server runs without --requestheader-client-ca-file, and so cannot say "
                  "who you are");
  std::optional<User> user = front_proxy_->authenticate(*request);
  if (!user) throw Refusal(401, "only the API server may call this API");
  co_return std::move(*user);
}

}  // namespace kferry::aggregated
