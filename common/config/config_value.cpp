#include "common/config/config_value.h"

#include <algorithm>

#include "common/base/text.h"

namespace kferry {

ConfigValue ConfigValue::child(const Json& json, std::string path) const {
  ConfigValue value = *this;
  value.json_ = &json;
  value.path_ = std::move(path);
  return value;
}

ConfigProblem ConfigValue::located(std::string_view what) const {
  const auto line = document_->lines.find(path_);
  return {line == document_->lines.end() ? 0 : line->second, bounded(path_, 200),
          bounded(what, 500)};
}

void ConfigValue::fail(std::string_view why) const {
  if (!findings_->error) findings_->error = located(why);
}

void ConfigValue::warn(std::string_view why) const {
  findings_->warnings.push_back(located(why).text());
}

std::vector<std::pair<std::string, ConfigValue>> ConfigValue::entries() const {
  if (!json_->is_object() && !json_->is_null()) fail("expected a map of keys and values");
  std::vector<std::pair<std::string, ConfigValue>> all;
  for (const auto& [key, value] : json_->members()) all.emplace_back(key, member(key));
  return all;
}

void ConfigValue::fields(std::initializer_list<Field> known) const {
  for (const auto& [key, value] : entries()) {
    const Field* field = std::ranges::find(known, key, &Field::name);
    if (field == known.end()) {
      std::vector<std::string> names;
      for (const Field& each : known) names.emplace_back(each.name);
      value.fail("unknown key; the keys here are " + join(names, ", "));
    } else if (!value.json().is_null()) {
      field->read(value);
    }
  }
}

ConfigValue ConfigValue::member(const std::string& key) const {
  if (!json_->is_object() && !json_->is_null()) fail("expected a map of keys and values");
  return child((*json_)[key], path_.empty() ? key : path_ + "." + key);
}

std::vector<ConfigValue> ConfigValue::items() const {
  if (!json_->is_array() && !json_->is_null()) fail("expected a list");
  std::vector<ConfigValue> all;
  for (const Json& item : json_->items()) {
    all.push_back(child(item, fmt::format("{}[{}]", path_, all.size())));
  }
  return all;
}

std::string ConfigValue::text() const {
  if (!json_->is_string()) fail("expected text");
  return json_->str();
}

std::vector<std::string> ConfigValue::texts() const {
  std::vector<std::string> all;
  for (const ConfigValue& item : items()) all.push_back(item.text());
  return all;
}

bool ConfigValue::flag() const {
  if (!json_->is_bool()) fail("expected true or false");
  return json_->flag();
}

int64_t ConfigValue::integer(int64_t least, int64_t most) const {
  const int64_t value = json_->integer();
  if (json_->is_int() && value >= least && value <= most) return value;
  fail(fmt::format("expected a whole number from {} to {}", least, most));
  return least;
}

Duration ConfigValue::duration() const {
  const Result<Duration> parsed = parse_duration(json_->is_string() ? json_->str() : json_->dump());
  if (!parsed) fail(parsed.error().message);
  return parsed.value_or(Duration{});
}

size_t ConfigValue::one_of(std::initializer_list<std::string_view> choices) const {
  const auto* found = std::ranges::find(choices, json_->str());
  if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
  fail(fmt::format("is {}; expected {}", json_->dump(), fmt::join(choices, " or ")));
  return 0;
}

ConfigValue::Reader each_item(ConfigValue::Reader read) {
  return [read = std::move(read)](Value list) { std::ranges::for_each(list.items(), read); };
}

void only_tunes(const ConfigValue& value) {
  if (!value.json().empty()) value.warn("has no effect in kferry");
}

}  // namespace kferry
