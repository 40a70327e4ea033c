// The adapter for SparkApplications. Spark makes the Pods itself, from fields of the driver and the
// executor, so their templates are put together here as Spark would.
#include <algorithm>
#include <charconv>

#include "common/jobs/generic_adapter.h"
#include "common/jobs/pod_template.h"

namespace kferry::jobs {
namespace {

constexpr int64_t kMiB = int64_t{1} << 20;

// The fields of a role that admission adds to, each with its place in a Pod.
constexpr std::array kPlacedFields{
    std::pair{"labels", "metadata.labels"}, std::pair{"annotations", "metadata.annotations"},
    std::pair{"nodeSelector", "spec.nodeSelector"}, std::pair{"tolerations", "spec.tolerations"}};

// One of the two roles, whose fields stand in for keys of `sparkConf`.
struct SparkRole {
  const Json& spec;
  std::string name;

  // As text, or empty. In `key`, {} is the role.
  std::string setting(std::string_view field, std::string_view key) const {
    const Json& own = spec[name][field];
    const Json& value =
        own.is_null() ? spec["sparkConf"][fmt::format(fmt::runtime(key), name)] : own;
    return value.is_number() ? value.dump() : value.str();
  }
  std::string path(std::string_view field) const { return fmt::format("spec.{}.{}", name, field); }
};

bool is_on(const Json& setting) { return lowercase(setting.str()) == "true"; }

// Java's notation, in which 512m is 512Mi.
Result<int64_t> mebibytes_in(std::string_view text, char default_unit = 'm') {
  constexpr std::string_view kUnits = "bkmgtp";
  std::string lower = lowercase(text);
  const size_t digits = std::min(lower.find_first_not_of("0123456789"), lower.size());
  std::string unit = lower.substr(digits);
  if (unit.size() == 2 && unit.ends_with('b')) unit.pop_back();
  const size_t power = unit.empty() ? kUnits.find(default_unit) : kUnits.find(unit);
  const std::optional<int64_t> number = parse_integer(lower.substr(0, digits));
  if (!number || unit.size() > 1 || power == std::string_view::npos ||
      *number > (INT64_MAX >> (10 * power)))
    return invalid("{} is no amount of memory, such as 512m or 2g", Json(bounded(text, 60)).dump());
  return (*number << (10 * power)) / kMiB;
}

Result<double> overhead_factor_of(const SparkRole& role) {
  std::string text =
      role.spec["sparkConf"][fmt::format("spark.{}.memoryOverheadFactor", role.name)].str();
  if (text.empty()) text = role.spec["memoryOverheadFactor"].str();
  if (text.empty()) text = role.spec["sparkConf"]["spark.kubernetes.memoryOverheadFactor"].str();
  const std::string& type = role.spec["type"].str();
  if (text.empty()) return type == "Python" || type == "R" ? 0.4 : 0.1;
  double factor = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), factor);
  if (error != std::errc() || end != text.data() + text.size() || !(factor >= 0 && factor < 1000))
    return invalid("spec.memoryOverheadFactor is {}; expected a number such as 0.1",
                   Json(bounded(text, 60)).dump());
  return factor;
}

// The heap, and what Spark adds to it.
Result<int64_t> memory_of(const SparkRole& role) {
  constexpr int64_t kLeastOverhead = 384;
  const std::string heap = role.setting("memory", "spark.{}.memory");
  int64_t sum = TRY(within(role.path("memory"), mebibytes_in(heap.empty() ? "1g" : heap)));
  const std::string overhead = role.setting("memoryOverhead", "spark.{}.memoryOverhead");
  if (overhead.empty()) {
    const double factor = TRY(overhead_factor_of(role));
    sum += std::max(static_cast<int64_t>(static_cast<double>(sum) * factor), kLeastOverhead);
  } else {
    sum += TRY(within(role.path("memoryOverhead"), mebibytes_in(overhead)));
  }
  const Json& conf = role.spec["sparkConf"];
  for (const auto& [key, applies, unit] :
       {std::tuple{"spark.executor.pyspark.memory", role.spec["type"].str() == "Python", 'm'},
        {"spark.memory.offHeap.size", is_on(conf["spark.memory.offHeap.enabled"]), 'b'}}) {
    if (applies && role.name == "executor" && !conf[key].empty())
      sum += TRY(within(key, mebibytes_in(conf[key].str(), unit)));
  }
  return sum;
}

Result<void> set_resources(Json& container, const SparkRole& role) {
  Json& resources = container.edit("resources");
  std::string cpu = role.setting("coreRequest", "spark.kubernetes.{}.request.cores");
  if (cpu.empty()) cpu = role.setting("cores", "spark.{}.cores");
  resources.edit_at("requests.cpu") = cpu.empty() ? "1" : cpu;
  resources.edit_at("requests.memory") = fmt::format("{}Mi", TRY(memory_of(role)));
  if (const std::string limit = role.setting("coreLimit", "spark.kubernetes.{}.limit.cores");
      !limit.empty())
    resources.edit_at("limits.cpu") = limit;
  // Such as spark.executor.resource.gpu.amount, with the vendor nvidia.com.
  const std::string prefix = fmt::format("spark.{}.resource.", role.name);
  const Json& conf = role.spec["sparkConf"];
  for (const auto& [key, vendor] : conf.members()) {
    if (!key.starts_with(prefix) || !key.ends_with(".vendor")) continue;
    const std::string stem = key.substr(0, key.rfind('.'));
    resources.edit("limits").set_nonempty(
        fmt::format("{}/{}", vendor.str(), stem.substr(std::min(prefix.size(), stem.size()))),
        conf[stem + ".amount"]);
  }
  const Json& gpu = role.spec[role.name]["gpu"];
  if (gpu["quantity"].integer() > 0 && !gpu["name"].empty())
    resources.edit("limits").edit(gpu["name"].str()) = std::to_string(gpu["quantity"].integer());
  return {};
}

Result<Json> pod_of(const SparkRole& role) {
  const Json& own = role.spec[role.name];
  Json pod = own["template"];
  const std::string name = "spark-kubernetes-" + role.name;
  Json::Array& containers = pod.edit_at("spec.containers").edit_items();
  if (containers.empty()) containers.push_back(Json::object({{"name", name}}));
  const auto named =
      std::ranges::find(containers, name, [](const Json& each) { return each["name"].str(); });
  Json& spark = named != containers.end() ? *named : containers.front();
  spark.set_nonempty("image", own["image"].str_or(role.spec["image"].str()));
  TRY(set_resources(spark, role));
  for (const auto& [from, at] : {std::pair{&own["labels"], "metadata.labels"},
                                 {&own["annotations"], "metadata.annotations"},
                                 {&role.spec["nodeSelector"], "spec.nodeSelector"},
                                 {&own["nodeSelector"], "spec.nodeSelector"},
                                 {&own["affinity"], "spec.affinity"},
                                 {&own["priorityClassName"], "spec.priorityClassName"}}) {
    if (!from->empty()) merge_patch(pod.edit_at(at), *from);
  }
  for (const auto& [from, at] : {std::pair{&own["sidecars"], "spec.containers"},
                                 {&own["initContainers"], "spec.initContainers"},
                                 {&own["tolerations"], "spec.tolerations"},
                                 {&role.spec["volumes"], "spec.volumes"}}) {
    for (const Json& item : from->items()) add_once(pod.edit_at(at), item);
  }
  // For the checks, whose errors name the role.
  Json holder;
  holder.edit("spec").edit(role.name) = std::move(pod);
  return template_at(holder, "spec." + role.name);
}

class SparkAdapter final : public GenericAdapter {
 public:
  using GenericAdapter::GenericAdapter;

 private:
  void read(const Json& object, Job& job) const override {
    GenericAdapter::read(object, job);
    if (job.pod_sets.size() != 2) return;
    const auto is_up = [](const Json::Member& each) {
      return each.second.str() == "RUNNING" || each.second.str() == "COMPLETED";
    };
    job.pods_ready = job.pods_ready &&
                     std::ranges::count_if(object.at("status.executorState").members(), is_up) >=
                         job.pod_sets.back().count;
  }

  PodSetPaths find_pod_sets(const Job& /*job*/, const Json& object) const override {
    const Json& spec = object["spec"];
    if (is_on(spec["sparkConf"]["spark.dynamicAllocation.enabled"]))
      return invalid("spark.dynamicAllocation.enabled would let it outgrow its quota");
    const SparkRole driver{spec, "driver"};
    const SparkRole executor{spec, "executor"};
    const std::string asked = executor.setting("instances", "spark.{}.instances");
    const int64_t executors = asked.empty() ? 1 : parse_integer(asked).value_or(-1);
    if (executors < 0) return invalid("{} is no number of Pods", executor.path("instances"));
    Json driver_pod = TRY(pod_of(driver));
    Json executor_pod = TRY(pod_of(executor));
    return std::vector<PodSetPath>{
        {driver.name, "spec.driver", std::move(driver_pod)},
        {executor.name, "spec.executor", std::move(executor_pod), executors}};
  }

  Result<void> place(Json& object, std::span<const PodSetPath> paths,
                     std::span<const Placement> placements) const override {
    for (size_t i = 0; i < paths.size(); ++i) {
      Json pod = paths[i].pod;
      TRY(within(paths[i].path, apply_placement(pod, placements[i])));
      write_role(object, paths[i], pod);
    }
    // The operator refuses this one beside the roles' own, which now include it.
    object.edit("spec").erase("nodeSelector");
    return {};
  }

  void unplace(const Job& job, Json& object, const Workload* workload) const override {
    const Json spec = workload != nullptr ? workload->spec.document() : Json();
    for (const PodSetPath& role : find_pod_sets(job, object).value_or(std::vector<PodSetPath>())) {
      Json pod = role.pod;
      for (const Json& original : spec["podSets"].items()) {
        if (original["name"].str() == role.name) undo_placement(pod, original["template"]);
      }
      strip_our_marks(pod);
      write_role(object, role, pod);
    }
  }

  static void write_role(Json& object, const PodSetPath& role, const Json& pod) {
    Json& fields = object.edit_at(role.path);
    for (const auto& [field, at] : kPlacedFields) {
      fields.erase(field);
      fields.set_nonempty(field, pod.at(at));
    }
    // A role has no field for gates.
    const Json& gates = pod.at("spec.schedulingGates");
    if (gates == role.pod.at("spec.schedulingGates")) return;
    fields.edit_at("template.spec.schedulingGates") = gates;
    if (fields.at("template.spec.containers").empty())
      fields.edit_at("template.spec.containers")
          .push(Json::object({{"name", pod.at("spec.containers.0.name")}}));
  }
};

}  // namespace

std::unique_ptr<Adapter> make_spark_adapter(const CustomKind& custom) {
  return std::make_unique<SparkAdapter>(custom);
}

}  // namespace kferry::jobs
