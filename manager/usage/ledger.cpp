#include "manager/usage/ledger.h"
#include <algorithm>
#include <ranges>

#include "common/api/stored_data.h"

namespace kferry::usage {
namespace {

// Whatever else a journal has, this many fit into a ConfigMap.
constexpr size_t kMostRowsInAWrite = 400;
constexpr size_t kMostAttemptsInAWrite = 5000;

Action write_of(const Record* stored, const Key& key, const Record& next) {
  Json data = new_versioned();
  data.edit("number") = next.number;
  data.set_nonempty("day", next.day);
  for (const std::string& id : next.counted) data.edit("counted").push(id);
  Json changes;
  changes.edit("data") = Json::object({{"header", data.dump()}, {"rows", next.rows}});
  if (stored != nullptr)
    return patch(kinds::kConfigMap, stored->meta, std::move(changes), "record the usage");
  Json object = new_object(kinds::kConfigMap, key);
  object.edit_at("metadata.labels").edit(kLabel) =
      next.day.empty() ? "journal" : next.day.substr(0, 7);
  merge_patch(object, changes);
  return create(kinds::kConfigMap, std::move(object), "record the usage");
}

Result<const Record*> readable(const Ledger& ledger, std::string_view name) {
  const auto found = std::ranges::find_if(
      ledger.records, [&](const Record* each) { return each->meta.key.name == name; });
  if (found == ledger.records.end()) return nullptr;
  if ((*found)->is_readable) return *found;
  return invalid("ConfigMap {} is damaged, or of a later release. Restore or delete it",
                 (*found)->meta.key.text());
}

Result<std::vector<Action>> move_into_days(const Ledger& ledger, const Record& journal) {
  std::map<std::string, Totals> days;
  for (const auto& [row, seconds] : journal.totals().rows) days[row[kDay]].add(row, seconds);
  std::vector<Action> writes;
  for (const auto& [day, totals] : days) {
    const Key key{ledger.ns, fmt::format("{}-{}", kJournalName, day)};
    const Record* stored = TRY(readable(ledger, key.name));
    if (day < day_of(ledger.now - kRetention) ||
        (stored != nullptr && stored->number >= journal.number))
      continue;
    const Json sum = totals.added_to(stored != nullptr ? Json::parse_own(stored->rows) : Json());
    Record next{.number = journal.number, .day = day, .rows = sum.dump()};
    if (next.rows.size() > kDayBytes) next.rows = Totals::decode(sum).text_within(kDayBytes);
    writes.push_back(write_of(stored, key, next));
  }
  return writes;
}

}  // namespace

Record Record::decode(const Json& config_map) {
  const Json header = parse_versioned(config_map.at("data.header").str());
  const std::vector<std::string> ids = header["counted"].strings();
  const std::string& rows = config_map.at("data.rows").str();
  return {decode_meta(config_map),
          header.is_object() && Json::parse(rows).value_or(Json()).is_array(),
          header["number"].integer(),
          header["day"].str(),
          {ids.begin(), ids.end()},
          rows};
}

Totals Record::totals() const {
  return is_readable ? Totals::decode(Json::parse_own(rows)) : Totals();
}

Totals totals_in(std::span<const Record* const> records, const std::string& since) {
  Totals sum;
  std::map<std::string, int64_t> numbers;
  for (const Record* each : records) {
    if (each->day.empty() || each->day < since) continue;
    numbers[each->day] = each->number;
    sum.add(each->totals());
  }
  for (const Record* each : records) {
    if (each->meta.key.name != kJournalName) continue;
    for (const auto& [row, seconds] : each->totals().rows) {
      if (row[kDay] >= since && numbers[row[kDay]] < each->number) sum.add(row, seconds);
    }
  }
  return sum;
}

const Record* Ledger::journal() const { return readable(*this, kJournalName).value_or(nullptr); }

Result<std::vector<Action>> Ledger::count(
    const std::map<std::string, Uncounted>& attempts,
    const std::function<bool(const std::string& id)>& is_on_a_workload) const {
  const Record* stored = TRY(readable(*this, kJournalName));
  std::vector<Action> writes;
  Record next{.number = 1};
  Totals totals;
  if (stored != nullptr && stored->rows.size() < kJournalBytes) {
    next.number = stored->number;
    totals = stored->totals();
  } else {
    if (stored != nullptr) writes = TRY(move_into_days(*this, *stored));
    for (const Record* each : records) next.number = std::max(next.number, each->number + 1);
  }
  if (stored != nullptr)
    std::ranges::copy_if(stored->counted, std::inserter(next.counted, next.counted.end()),
                         is_on_a_workload);
  const size_t rows_before = totals.rows.size();
  for (const auto& [id, attempt] : attempts | std::views::take(kMostAttemptsInAWrite)) {
    if (totals.rows.size() > rows_before + kMostRowsInAWrite) break;
    if (stored == nullptr || !stored->counted.contains(id)) totals.add(attempt.totals);
    next.counted.insert(id);
  }
  const std::string oldest = day_of(now - kRetention);
  std::erase_if(totals.rows, [&](const auto& each) { return each.first[kDay] < oldest; });
  next.rows = totals.encode().dump();
  writes.push_back(write_of(stored, {ns, std::string(kJournalName)}, next));
  return writes;
}

std::vector<Action> Ledger::expire() const {
  std::vector<Action> removals;
  const std::string oldest = day_of(now - kRetention);
  for (const Record* each : records) {
    if (!each->day.empty() && each->day < oldest && !each->meta.deleting)
      removals.push_back(remove(kinds::kConfigMap, each->meta, {}, "delete the expired usage"));
  }
  return removals;
}

}  // namespace kferry::usage
