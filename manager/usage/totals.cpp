#include "manager/usage/totals.h"

#include <cmath>
#include <numeric>

#include "common/api/names.h"
#include "common/base/text.h"

namespace kferry::usage {
namespace {

constexpr size_t kStoredOutcomes = 3;
constexpr size_t kLongestSubmitter = 253;

Json encode_row(const Row& row, const ByOutcome& seconds) {
  Json::Array encoded;
  encoded.reserve(row.size() + kStoredOutcomes);
  encoded.assign(row.begin(), row.end());
  for (size_t i = 0; i < kStoredOutcomes; ++i)
    encoded.emplace_back(std::round(seconds[i] * 1e3) / 1e3);
  return encoded;
}

void add_seconds(const Json& encoded, ByOutcome& sum) {
  for (size_t i = 0; i < kStoredOutcomes; ++i)
    sum[i] += encoded.item(std::tuple_size_v<Row> + i).number();
}

int compare(const Json& encoded, const Row& row) {
  for (size_t i = 0; i < row.size(); ++i) {
    if (const int order = encoded.item(i).str().compare(row[i])) return order;
  }
  return 0;
}

}  // namespace

Totals Totals::of(const Workload& workload, const Attempt& attempt, WallTime now) {
  const Meter& meter = *attempt.meter;
  const std::string submitter =
      bounded(workload.meta.annotation(annotation::kSubmitter), kLongestSubmitter);
  Totals totals;
  for (const auto& [key, seconds] : meter.until(attempt.end.value_or(now))) {
    const auto& [day, flavor, resource] = key;
    totals.rows[{day, workload.meta.key.ns, submitter, meter.queue, meter.cluster_queue,
                 attempt.cluster, flavor, resource}][static_cast<size_t>(attempt.outcome)] =
        seconds;
  }
  return totals;
}

Totals Totals::decode(const Json& json) {
  Totals totals;
  for (const Json& each : json.items()) {
    Row row;
    ByOutcome seconds{};
    for (size_t i = 0; i < row.size(); ++i) row[i] = each.item(i).str();
    add_seconds(each, seconds);
    totals.add(row, seconds);
  }
  return totals;
}

Json Totals::encode() const {
  Json json = Json::array();
  for (const auto& [row, seconds] : rows) json.push(encode_row(row, seconds));
  return json;
}

Json Totals::added_to(Json encoded) const {
  Json::Array& stored = encoded.edit_items();
  Json::Array sum;
  sum.reserve(stored.size() + rows.size());
  auto next = stored.begin();
  for (const auto& [row, more] : rows) {
    while (next != stored.end() && compare(*next, row) < 0) sum.push_back(std::move(*next++));
    ByOutcome seconds = more;
    if (next != stored.end() && compare(*next, row) == 0) add_seconds(*next++, seconds);
    sum.push_back(encode_row(row, seconds));
  }
  std::move(next, stored.end(), std::back_inserter(sum));
  return sum;
}

void Totals::add(const Row& row, const ByOutcome& seconds) {
  // Rows mostly come in their order, and comparing two is slow.
  ByOutcome& sum = rows.try_emplace(rows.end(), row)->second;
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += seconds[i];
}

void Totals::add(const Totals& more) {
  for (const auto& [row, seconds] : more.rows) add(row, seconds);
}

std::string Totals::text_within(size_t bytes) {
  std::string text = encode().dump();
  for (const size_t dimension : {kSubmitter, kCluster, kQueue, kNamespace, kClusterQueue}) {
    if (text.size() <= bytes) break;
    for (const auto& [row, seconds] : std::exchange(rows, {})) {
      Row coarser = row;
      coarser[dimension] = "(several)";
      add(coarser, seconds);
    }
    text = encode().dump();
  }
  return text;
}

double hours_in(const ByOutcome& seconds) {
  return std::reduce(seconds.begin(), seconds.end()) / 3600;
}

std::string describe_end(const Workload& workload, const Attempt& attempt) {
  Json json = attempt.encode();
  json.edit("namespace") = workload.meta.key.ns;
  json.edit("workload") = workload.meta.key.name;
  json.edit("queue") = attempt.meter->queue;
  json.edit("clusterQueue") = attempt.meter->cluster_queue;
  json.set_nonempty("submitter", workload.meta.annotation(annotation::kSubmitter));
  if (const Owner* owner = workload.owner())
    json.edit("job") = fmt::format("{}/{}", lowercase(owner->kind), owner->name);
  Json& hours = json.edit("hours") = Json::object();
  for (const auto& [row, seconds] : Totals::of(workload, attempt, {}).rows) {
    Json& sum = hours.edit(row[kFlavor]).edit(row[kResource]);
    sum = std::round((sum.number() + hours_in(seconds)) * 1e6) / 1e6;
  }
  return json.dump();
}

}  // namespace kferry::usage
