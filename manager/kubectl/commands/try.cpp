// `kubectl kferry try`: what would become of the jobs in a manifest. The API server checks each by
// a dry run, on the caller's rights, and the manager then runs its scheduler ahead.
#include "common/api/names.h"
#include "common/base/yaml.h"
#include "common/kube/credentials/url.h"
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/target.h"
#include "manager/kubectl/output/render.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {
namespace {

// Those that are queued, or of a kind that could be.
Result<std::vector<Json>> jobs_in(const std::string& filename) {
  const std::string text = TRY(kube::read_file(filename == "-" ? "/dev/stdin" : filename));
  std::vector<Json> jobs;
  for (const Json& document : TRY(parse_yaml_documents(text))) {
    for (const Json& each :
         document["kind"].str() == "List" ? document["items"].items() : Json::Array(1, document)) {
      if (!each.at("metadata.labels")[label::kQueueName].empty() ||
          std::ranges::count(well_known_kinds(), each["kind"].str(), &Kind::name) > 0)
        jobs.push_back(each);
    }
  }
  if (jobs.empty()) return invalid("it has no job");
  return jobs;
}

Result<Json> try_job(Session& session, Json job) {
  Server& hub = session.hub;
  const Kind* kind = TRY(hub.find_kind(job["apiVersion"].str(), job["kind"].str()));
  if (kind == nullptr)
    return invalid("the hub does not serve {} in {}", job["kind"].str(), job["apiVersion"].str());
  const std::string ns = job.at("metadata.namespace").str_or(session.ns);
  if (!session.options.ns.empty() && ns != session.ns)
    return invalid("the manifest is for namespace {}, and -n says {}", ns, session.ns);
  job.edit_at("metadata.namespace") = ns;
  const std::string name =
      fmt::format("{}/{}", lowercase(kind->name),
                  job.at("metadata.name").str_or(job.at("metadata.generateName").str()));
  const Json accepted =
      TRY(hub.call(kube::request_for({Action::Verb::DryRunCreate, kind, key_of(job), job, ""}),
                   "submit " + name));
  const Key queue{ns, accepted.at("metadata.labels")[label::kQueueName].str()};
  if (queue.name.empty())
    return invalid("{} would not be queued: it lacks the label {}", name, label::kQueueName);
  Json answer = TRY(hub.call({.method = "POST",
                              .path = kube::path_of(kinds::kForecast, queue) + "/forecast",
                              .content_type = "application/json",
                              .body = accepted.dump()},
                             "try " + name));
  answer.edit("job") = name;
  answer.edit("namespace") = ns;
  answer.edit("queue") = queue.name;
  return answer;
}

std::string render_trial(const Json& trial, const Session& session) {
  std::vector<Row> rows{{"Job:", fmt::format("{} in namespace {}, queue {}", trial["job"].str(),
                                             trial["namespace"].str(), trial["queue"].str())}};
  const auto list = [&](const char* title, const std::vector<std::string>& lines) {
    for (const std::string& line : lines) rows.push_back({std::exchange(title, ""), line});
  };
  if (!trial["whyNever"].empty()) {
    rows.push_back({"Starts:", {"never: " + trial["whyNever"].str(), Tone::Bad}});
  } else {
    if (!trial["cluster"].empty())
      rows.push_back({"Cluster:", {trial["cluster"].str(), Tone::Good}});
    if (!trial["flavors"].empty())
      rows.push_back({"Flavor:", join(trial["flavors"].strings(), ", ")});
    rows.push_back(
        {"Starts:", report::sentence_for(fleet::ExpectedStart::decode(trial["expectedStart"]),
                                         session.now())});
    std::vector<std::string> victims = trial["victims"].map_items([](const Json& each) {
      return fmt::format("{}/{}{}{}", each["namespace"].str(), each["job"].str(),
                         each["cluster"].empty() ? "" : " on ", each["cluster"].str());
    });
    if (const int64_t hidden = trial["hiddenVictims"].integer(); hidden > 0)
      victims.push_back(count_of(static_cast<size_t>(hidden), "job") + " that you may not see");
    if (victims.empty() && !trial["cluster"].empty()) victims.emplace_back("nobody");
    list("Preempts:", victims);
  }
  list("Not on:", trial["rejections"].map_items([](const Json& each) {
    return fmt::format("{}: {}", each["name"].str(), each["message"].str_or(each["verdict"].str()));
  }));
  return Table(session.style).render(std::move(rows));
}

}  // namespace

Result<void> run_try(Session& session) {
  const Options& options = session.options;
  if (options.filename.empty()) return invalid("name the job's manifest with -f");
  Json::Array trials;
  size_t hopeless = 0;
  for (Json& job : TRY(within(options.filename, jobs_in(options.filename)))) {
    const Json& trial = trials.emplace_back(TRY(try_job(session, std::move(job))));
    hopeless += trial["whyNever"].empty() ? 0 : 1;
    if (!options.wants_document())
      print((trials.size() > 1 ? "\n" : "") + render_trial(trial, session));
  }
  if (options.wants_document())
    print_document(trials.size() == 1 ? trials.front() : list_of(trials), options.output);
  if (hopeless > 0) return invalid("{} would never start", count_of(hopeless, "job"));
  return {};
}

}  // namespace kferry::kubectl
