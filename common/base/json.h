// A JSON document as a value. Reading never fails: a missing or mistyped part reads as empty, so
// paths can be followed without checks. RapidJSON parses and prints it (json_text.cpp).
#pragma once

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "common/base/result.h"

namespace kferry {

using StringMap = std::map<std::string, std::string, std::less<>>;

class Json {
 public:
  using Member = std::pair<std::string, Json>;
  using Array = std::vector<Json>;
  // Sorted by key, so that equal documents have equal text.
  using Object = std::vector<Member>;

  // Deeper documents are refused, because copying, comparing and printing recurse.
  static constexpr size_t kMaxDepth = 200;

  Json() = default;
  Json(std::nullptr_t) {}
  template <std::same_as<bool> Bool>
  Json(Bool value) : value_(value) {}
  Json(int value) : value_(int64_t{value}) {}
  Json(int64_t value) : value_(value) {}
  Json(double value) : value_(value) {}
  Json(const char* value) : value_(std::string(value)) {}
  Json(std::string_view value) : value_(std::in_place_type<std::string>, value) {}
  Json(std::string value) : value_(std::move(value)) {}
  Json(Array items) : value_(std::move(items)) {}

  // Of members with the same key, the last one counts.
  static Json object(Object members = {});
  // The same, with the members moved out of where they are.
  static Json object_taking(std::span<Member> members);
  static Json array(Array items = {});
  static Json of(const StringMap& map);
  static Json of(std::span<const std::string> strings);

  static Result<Json> parse(std::string_view text);
  // For a stranger's text, each value of which takes some 30 times its shortest size in memory.
  static Result<Json> parse_at_most(size_t values, std::string_view text);
  // For what an API server sends. Each `fieldsV1` under `metadata.managedFields` reads as null:
  // they are half of a typical object, and nothing needs them.
  static Result<Json> parse_served(std::string_view text);
  // For text that dump() made; anything else is a bug.
  static Json parse_own(std::string_view text);
  std::string dump() const;

  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  bool is_bool() const { return std::holds_alternative<bool>(value_); }
  bool is_int() const { return std::holds_alternative<int64_t>(value_); }
  bool is_number() const { return is_int() || std::holds_alternative<double>(value_); }
  bool is_string() const { return std::holds_alternative<std::string>(value_); }
  bool is_array() const { return std::holds_alternative<Array>(value_); }
  bool is_object() const { return std::holds_alternative<Object>(value_); }
  // Null, or an array, object or string with nothing in it.
  bool empty() const;

  const std::string& str() const;
  std::string str_or(std::string_view otherwise) const;
  bool flag(bool otherwise = false) const;
  int64_t integer(int64_t otherwise = 0) const;
  std::optional<int64_t> maybe_integer() const;
  double number() const;
  const Array& items() const;
  const Object& members() const;
  StringMap string_map() const;
  std::vector<std::string> strings() const;
  // What `decode` makes of each item.
  template <typename Decode>
  auto map_items(Decode decode) const {
    std::vector<std::invoke_result_t<Decode, const Json&>> all;
    all.reserve(items().size());
    for (const Json& each : items()) all.push_back(decode(each));
    return all;
  }
  // Of each item, the text under this key.
  std::vector<std::string> strings_under(std::string_view key) const;

  const Json& operator[](std::string_view key) const;
  const Json& item(size_t index) const;
  // Follows keys separated by dots.
  const Json& at(std::string_view path) const;

  // The member, made if missing. A value that is not an object becomes one first.
  Json& edit(std::string_view key);
  Json& edit_at(std::string_view path);
  Array& edit_items();
  // Sets the member unless the value is empty.
  Json& set_nonempty(std::string_view key, Json value);
  void erase(std::string_view key);
  void push(Json item);

  bool operator==(const Json& other) const;
  // Of this after whatever gave the seed. It may differ between processes.
  size_t hash(size_t seed) const;

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json();

 private:
  std::variant<std::monostate, bool, int64_t, double, std::string, Array, Object> value_;
};

std::ostream& operator<<(std::ostream& out, const Json& json);

// As kubectl's `-o json`, with a newline at the end.
std::string print_json(const Json& json);

// The JSON merge patch (RFC 7386) that turns one object into another. Empty if they are equal.
Json merge_diff(const Json& from, const Json& to);
void merge_patch(Json& target, const Json& patch);

}  // namespace kferry
