#include "common/base/json.h"

#include <algorithm>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <ostream>

namespace kferry {
namespace {

constinit const Json kNullJson;

template <typename T, typename Variant>
const T& held_or_empty(const Variant& value) {
  if (const T* held = std::get_if<T>(&value)) return *held;
  static const T kEmpty;
  return kEmpty;
}

// The order of std::string. Most keys differ in their first byte, which spares a call of memcmp.
int compare_keys(std::string_view a, std::string_view b) {
  if (a.empty() || b.empty() || a.front() == b.front()) return a.compare(b);
  return static_cast<unsigned char>(a.front()) - static_cast<unsigned char>(b.front());
}

bool keys_ascend(std::span<const Json::Member> members) {
  return std::ranges::adjacent_find(members, [](const Json::Member& a, const Json::Member& b) {
           return compare_keys(a.first, b.first) >= 0;
         }) == members.end();
}

template <typename Members>
auto position_of(Members& members, std::string_view key) {
  return std::lower_bound(members.begin(), members.end(), key,
                          [](const Json::Member& member, std::string_view wanted) {
                            return compare_keys(member.first, wanted) < 0;
                          });
}

}  // namespace

// Out of line, so that every user of Json does not compile the variant's machinery again.
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;
bool Json::operator==(const Json& other) const = default;

size_t Json::hash(size_t seed) const {
  const auto mix = [&](size_t part) { seed = std::rotl(seed ^ part, 23) * 0x9e3779b97f4a7c15; };
  mix(value_.index());
  if (is_string()) {
    mix(std::hash<std::string>{}(str()));
  } else if (is_object()) {
    for (const auto& [key, value] : members()) {
      mix(std::hash<std::string>{}(key));
      seed = value.hash(seed);
    }
    mix(members().size());
  } else if (is_array()) {
    for (const Json& item : items()) seed = item.hash(seed);
    mix(items().size());
  } else {
    mix(is_int() ? static_cast<size_t>(integer()) : std::bit_cast<size_t>(number()));
    mix(flag() ? 1 : 0);
  }
  return seed;
}

// By value, because the source may be a part of this document.
Json& Json::operator=(Json other) noexcept {
  value_ = std::move(other.value_);
  return *this;
}

Json Json::object(Object members) {
  if (!keys_ascend(members)) return object_taking(members);
  Json json;
  json.value_.emplace<Object>(std::move(members));
  return json;
}

Json Json::object_taking(std::span<Member> members) {
  Json json;
  Object& sorted = json.value_.emplace<Object>();
  sorted.reserve(members.size());
  if (keys_ascend(members)) {
    std::ranges::move(members, std::back_inserter(sorted));
    return json;
  }
  boost::container::small_vector<Member*, 32> order;
  for (Member& member : members) order.push_back(&member);
  std::sort(order.begin(), order.end(), [](const Member* a, const Member* b) {
    const int by_key = compare_keys(a->first, b->first);
    return by_key != 0 ? by_key < 0 : a > b;
  });
  for (Member* member : order) {
    if (sorted.empty() || sorted.back().first != member->first) {
      sorted.push_back(std::move(*member));
    }
  }
  return json;
}

Json Json::array(Array items) { return {std::move(items)}; }

Json Json::of(const StringMap& map) { return object(Object(map.begin(), map.end())); }

Json Json::of(std::span<const std::string> strings) {
  return {Array(strings.begin(), strings.end())};
}

bool Json::empty() const {
  return !is_bool() && !is_number() && str().empty() && items().empty() && members().empty();
}

const std::string& Json::str() const { return held_or_empty<std::string>(value_); }
const Json::Array& Json::items() const { return held_or_empty<Array>(value_); }
const Json::Object& Json::members() const { return held_or_empty<Object>(value_); }

std::string Json::str_or(std::string_view otherwise) const {
  return str().empty() ? std::string(otherwise) : str();
}

bool Json::flag(bool otherwise) const { return is_bool() ? std::get<bool>(value_) : otherwise; }

int64_t Json::integer(int64_t otherwise) const { return maybe_integer().value_or(otherwise); }

std::optional<int64_t> Json::maybe_integer() const {
  return is_int() ? std::optional(std::get<int64_t>(value_)) : std::nullopt;
}

double Json::number() const {
  const double* real = std::get_if<double>(&value_);
  return real != nullptr ? *real : static_cast<double>(integer());
}

StringMap Json::string_map() const {
  StringMap map;
  for (const auto& [key, value] : members()) map.emplace_hint(map.end(), key, value.str());
  return map;
}

std::vector<std::string> Json::strings() const {
  return map_items([](const Json& each) { return each.str(); });
}

std::vector<std::string> Json::strings_under(std::string_view key) const {
  return map_items([&](const Json& each) { return each[key].str(); });
}

const Json& Json::operator[](std::string_view key) const {
  // Most keys differ in length, which is quicker to compare than their order.
  constexpr size_t kFew = 24;
  const Object& all = members();
  if (all.size() <= kFew) {
    for (const auto& [name, value] : all) {
      if (name == key) return value;
    }
    return kNullJson;
  }
  const auto found = position_of(all, key);
  return found != all.end() && found->first == key ? found->second : kNullJson;
}

const Json& Json::item(size_t index) const {
  return index < items().size() ? items()[index] : kNullJson;
}

Json& Json::edit(std::string_view key) {
  if (!is_object()) value_ = Object{};
  auto& all = std::get<Object>(value_);
  auto found = position_of(all, key);
  if (found == all.end() || found->first != key) found = all.emplace(found, key, Json());
  return found->second;
}

Json::Array& Json::edit_items() {
  if (!is_array()) value_ = Array{};
  return std::get<Array>(value_);
}

Json& Json::set_nonempty(std::string_view key, Json value) {
  if (!value.empty()) edit(key) = std::move(value);
  return *this;
}

void Json::erase(std::string_view key) {
  if (auto* all = std::get_if<Object>(&value_)) {
    const auto found = position_of(*all, key);
    if (found != all->end() && found->first == key) all->erase(found);
  }
}

void Json::push(Json item) { edit_items().push_back(std::move(item)); }

std::ostream& operator<<(std::ostream& out, const Json& json) { return out << json.dump(); }

Json merge_diff(const Json& from, const Json& to) {
  Json patch = Json::object();
  for (const auto& [key, old_value] : from.members()) {
    if (!old_value.is_null() && to[key].is_null()) patch.edit(key) = nullptr;
  }
  for (const auto& [key, value] : to.members()) {
    const Json& old_value = from[key];
    if (value.is_object() && old_value.is_object()) {
      patch.set_nonempty(key, merge_diff(old_value, value));
    } else if (value != old_value) {
      patch.edit(key) = value;
    }
  }
  return patch;
}

void merge_patch(Json& target, const Json& patch) {
  if (!patch.is_object()) {
    target = patch;
    return;
  }
  if (!target.is_object()) target = Json::object();
  for (const auto& [key, value] : patch.members()) {
    if (value.is_null()) {
      target.erase(key);
    } else {
      merge_patch(target.edit(key), value);
    }
  }
}

}  // namespace kferry
