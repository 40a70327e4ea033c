// `kubectl kferry join --rotate`: a new token for the hub, and the end of the old ones.
//
// The hub has the new token in use before any other is revoked. A run that is cut short leaves
// spare tokens at worst, which the next one revokes with the rest.
#include <boost/algorithm/string/replace.hpp>

#include "common/base/text.h"
#include "common/kube/credentials/token_claims.h"
#include "manager/kubectl/account/hub_token.h"
#include "manager/kubectl/cli/worker_access.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {
namespace {

constexpr Kind kTokenReview{"authentication.k8s.io", "v1", "TokenReview", "tokenreviews"};
// The API server puts it on a token's Secret when somebody first uses that token.
constexpr std::string_view kTokenLastUsed = "kubernetes.io/legacy-token-last-used";
constexpr Duration kRotationPollInterval = 250ms;
// An API server remembers for 10 s that a token was good.
constexpr Duration kRefusalTimeout = 30s;

// A worker's kubeconfig, as the hub keeps it.
struct StoredToken {
  Meta secret;
  std::string kubeconfig;
  std::string token;
  kube::TokenClaims claims;
};

Result<StoredToken> read_stored_token(Session& session, const MultiKueueCluster& cluster) {
  const std::string& name = cluster.meta.key.name;
  if (cluster.source != MultiKueueCluster::Source::Secret)
    return invalid("the hub does not keep the credentials of {} in a Secret", name);
  const Key key{session.options.system_namespace, cluster.location};
  const Json object = TRY(session.hub.find(kinds::kSecret, key));
  if (object.is_null())
    return invalid("the hub has no Secret {}; join without --rotate first", key.text());
  const Secret secret = Secret::decode(object);
  const std::string kubeconfig(secret.value("kubeconfig"));
  const std::string token = credentials_in(object).value_or(kube::Credentials{}).token;
  const std::optional<kube::TokenClaims> claims = kube::TokenClaims::of(token);
  if (!claims || claims->secret.empty() || !kubeconfig.contains(token))
    return invalid(
        "the hub's Secret {} holds no token from a ServiceAccount's Secret, and only such a one "
        "can be revoked; join with --overwrite and without --rotate to give it one",
        key.text());
  return StoredToken{secret.meta, kubeconfig, token, *claims};
}

class Rotation {
 public:
  Rotation(Session& session, Server& worker, Duration timeout)
      : session_(session), worker_(worker), timeout_(timeout) {}

  Result<void> run() {
    TRY(read_hub());
    TRY(check_account());
    TRY(issue());
    TRY(store_on_hub());
    TRY(await_use());
    TRY(revoke_others());
    TRY(await_refusal());
    if (options_.wants_document()) {
      print_document(list_of({token_secret(account(), new_secret_.name).body}), options_.output);
    } else if (options_.waits()) {
      print(
          fmt::format("\nThe hub uses its new token on {}, and the old one is refused.\n", name_));
    }
    return {};
  }

 private:
  const Key& account() const { return stored_.claims.account; }

  Result<void> read_hub() {
    const auto clusters = TRY(session_.hub.list<MultiKueueCluster>({&kinds::kMultiKueueCluster}));
    const MultiKueueCluster* ours = find(clusters, {.name = name_});
    if (ours == nullptr)
      return invalid("the hub has no worker {}; join without --rotate first", name_);
    stored_ = TRY(read_stored_token(session_, *ours));
    for (const MultiKueueCluster& other : clusters) {
      if (other.location == ours->location || options_.overwrite) continue;
      const Result<StoredToken> theirs = read_stored_token(session_, other);
      if (theirs && theirs->claims.account_uid == stored_.claims.account_uid)
        return refuse_to_lock_out("worker " + other.meta.key.name);
    }
    return {};
  }

  Result<void> check_account() {
    const Json stored = TRY(worker_.find(kinds::kServiceAccount, account()));
    if (stored.at("metadata.uid").str() != stored_.claims.account_uid)
      return invalid(
          "the hub's token for {} is not that of ServiceAccount {} on {}; check --worker-context, "
          "or join without --rotate if that account was made anew",
          name_, account().text(), worker_.name());
    const Json role =
        TRY(worker_.find(kinds::kClusterRole, {.name = namespace_role_of(account().name)}));
    const std::optional<HubAccess> access = HubAccess::of(decode_meta(role));
    if (access && access->origins.size() > 1 && !options_.overwrite)
      return refuse_to_lock_out("another hub, of the origins " + join(access->origins, " and "));
    return {};
  }

  Result<void> refuse_to_lock_out(std::string_view other) const {
    return invalid(
        "the account {} is shared with {}, which would be locked out; join that with an --account "
        "of its own, or pass --overwrite",
        account().text(), other);
  }

  Result<void> change(Server& server, const Action& action, std::string_view outcome) {
    TRY(session_.write(server, action));
    session_.report_write(server, *action.kind, action.key, outcome);
    return {};
  }

  Result<void> issue() {
    new_secret_ = {account().ns, unused_token_name(account(), session_.now())};
    return change(worker_, token_secret(account(), new_secret_.name), "created");
  }

  // The rest of the kubeconfig stays as it is: the hub may reach the worker otherwise than we do.
  Result<void> store_on_hub() {
    const Secret issued = TRY(await_token(session_, worker_, new_secret_));
    const std::string token = options_.is_dry_run() ? "none" : std::string(issued.value("token"));
    const std::string text = boost::replace_all_copy(stored_.kubeconfig, stored_.token, token);
    Json changes;
    changes.edit_at("data.kubeconfig") = base64_encode(text);
    // Of two runs at once, the version lets only one get to revoke anything.
    TRY(change(session_.hub, patch(kinds::kSecret, stored_.secret, changes, "change"),
               "configured"));
    return change(worker_, name_current_token(account(), new_secret_.name), "configured");
  }

  // Nobody but the hub has been given the token, and we do not use it.
  Result<void> await_use() {
    if (!options_.waits()) return {};
    for (const SteadyTime deadline = session_.loop.now().steady + timeout_;;
         pause(session_.loop, kRotationPollInterval)) {
      const Json secret = TRY(worker_.find(kinds::kSecret, new_secret_));
      if (decode_meta(secret).labels.contains(kTokenLastUsed)) return {};
      if (session_.loop.now().steady > deadline)
        return invalid(
            "the hub has not used its new token within {}, so the old one is still valid; run this "
            "again once the manager reaches {}, or with --wait=false to revoke it now",
            format_duration(timeout_), name_);
    }
  }

  Result<void> revoke_others() {
    const std::string of_tokens = fmt::format("type={}", kTokenType);
    const auto secrets = TRY(worker_.list<Document>(
        {.kind = &kinds::kSecret, .ns = account().ns, .field_selector = of_tokens}));
    TRY(check_still_current());
    for (const Document& each : secrets) {
      const std::string token(Secret::decode(each.json).value("token"));
      if (each.meta.annotation(kTokenAccount) != account().name || each.meta.key == new_secret_ ||
          token == kRevokedToken)
        continue;
      TRY(revoke(each));
      if (!token.empty()) revoked_.push_back(token);
    }
    return {};
  }

  // A run that began after ours may have given the hub one of the tokens that were just listed.
  Result<void> check_still_current() {
    const Json stored = TRY(session_.hub.find(kinds::kSecret, stored_.secret.key));
    const auto claims =
        kube::TokenClaims::of(credentials_in(stored).value_or(kube::Credentials{}).token);
    if (options_.is_dry_run() || (claims && claims->secret == new_secret_.name)) return {};
    return invalid("somebody has changed the hub's Secret {} meanwhile, so nothing was revoked",
                   stored_.secret.key.text());
  }

  // A chart or a manifest would make its Secret again, so that one stays, without its token.
  Result<void> revoke(const Document& secret) {
    if (is_from_join(secret.json) && secret.meta.key.name != first_token_name(account()))
      return change(worker_, remove(kinds::kSecret, secret.meta, {}, "delete"), "deleted");
    Json changes;
    changes.edit_at("data.token") = base64_encode(kRevokedToken);
    return change(worker_,
                  {Action::Verb::Patch, &kinds::kSecret, secret.meta.key, changes, "revoke"},
                  "revoked");
  }

  Result<void> await_refusal() {
    if (!options_.waits()) return {};
    const SteadyTime deadline = session_.loop.now().steady + kRefusalTimeout;
    while (!revoked_.empty()) {
      Json review = new_object(kTokenReview, {});
      review.edit_at("spec.token") = revoked_.back();
      const Json answer = TRY(worker_.call(kube::request_for(create(kTokenReview, review, "")),
                                           "check that the revoked token is refused"));
      if (!answer.at("status.authenticated").flag()) {
        revoked_.pop_back();
      } else if (session_.loop.now().steady > deadline) {
        return invalid(
            "{} still accepts the old token after {}; its API server needs "
            "--service-account-lookup=true",
            name_, format_duration(kRefusalTimeout));
      } else {
        pause(session_.loop, kRotationPollInterval);
      }
    }
    return {};
  }

  Session& session_;
  const Options& options_ = session_.options;
  Server& worker_;
  std::string name_ = options_.arguments.front();
  Duration timeout_;
  StoredToken stored_;
  Key new_secret_;  // The new token's Secret.
  std::vector<std::string> revoked_;
};

}  // namespace

Result<void> rotate_token(Session& session, Server& worker, Duration timeout) {
  const Options& options = session.options;
  if (!options.worker_server.empty() || !options.propagate.empty() || options.exec ||
      !options.add_to.empty())
    print_stderr(
        "Warning: --rotate replaces the token and nothing else. Join without it to apply "
        "--worker-server, --propagate, --exec or --add-to.");
  return Rotation(session, worker, timeout).run();
}

}  // namespace kferry::kubectl
