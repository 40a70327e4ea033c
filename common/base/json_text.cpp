// Json to and from text. Only RapidJSON's streaming half is used: it lets the depth be limited
// while parsing, and the document half of release 1.1.0 does not compile with clang 19.
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>

#include "common/base/json.h"
#include "common/base/text.h"

// RapidJSON's hook for passing over the plain bytes of a string, here eight at a time. Its own
// version for SSE2 lets some control characters through. The text must be ASCII, and be followed by
// a word's worth of NULs.
template <>
template <>
inline void rapidjson::Reader::ScanCopyUnescapedString(InsituStringStream& is,
                                                       InsituStringStream& /*the same*/) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kEachByte = 0x0101010101010101;
  // After an escape, the rest of the string has to be moved.
  if (is.dst_ != is.src_) return;
  char* next = is.src_;
  for (uint64_t word = 0;; next += sizeof word) {
    std::memcpy(&word, next, sizeof word);
    const uint64_t control = word - (kEachByte * ' ');
    const uint64_t quote = (word ^ (kEachByte * '"')) - kEachByte;
    const uint64_t backslash = (word ^ (kEachByte * '\\')) - kEachByte;
    if (const uint64_t borrowed = (control | quote | backslash) & (kEachByte << 7)) {
      is.src_ = is.dst_ = next + (std::countr_zero(borrowed) / 8);
      return;
    }
  }
}

namespace kferry {
namespace {

using rapidjson::SizeType;

// RapidJSON turns the escape of a lone low surrogate into bytes that it refuses to read again.
std::string well_formed(std::string_view text) {
  std::string repaired(text);
  for (size_t at = 0; (at = repaired.find('\xED', at)) != std::string::npos; at += 3) {
    if (static_cast<unsigned char>(repaired[at + 1]) >= 0xA0) repaired.replace(at, 3, "\uFFFD");
  }
  return repaired;
}

// How far it is to the brace that closes an object, from just after the one that opens it.
size_t length_of_members(std::string_view text) {
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) {
        if (text[at] == '\\') ++at;
      }
    } else if (text[at] == '{') {
      ++depth;
    } else if (text[at] == '}' && depth-- == 0) {
      return at;
    }
  }
  return text.size();
}

// Keeps the members of all open containers on one stack until each ends and its size is known.
class Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  Builder(bool has_escapes, size_t most_values)
      : has_escapes_(has_escapes), most_values_(most_values) {
    stack_.reserve(64);
    open_.reserve(16);
  }

  bool Null() { return add(nullptr); }
  bool Bool(bool value) { return add(value); }
  // RapidJSON's own exact conversion reads outside its tables for the largest and smallest numbers.
  bool RawNumber(const char* text, SizeType size, bool /*copy*/) {
    if (const std::optional<int64_t> integer = parse_integer({text, size})) return add(*integer);
    double real = 0;
    // Only strtod() tells a number that is too large from one that is too small.
    if (std::from_chars(text, text + size, real).ec != std::errc())
      real = std::strtod(std::string(text, size).c_str(), nullptr);
    return std::isfinite(real) && add(real);
  }
  bool String(const char* text, SizeType size, bool /*copy*/) {
    const std::string_view value(text, size);
    return has_escapes_ ? add(well_formed(value)) : add(value);
  }
  bool Key(const char* text, SizeType size, bool /*copy*/) {
    const std::string_view key(text, size);
    if (has_escapes_) {
      stack_.emplace_back(well_formed(key), nullptr);
    } else {
      stack_.emplace_back(key, nullptr);
    }
    has_key_ = true;
    return true;
  }
  bool StartObject() {
    is_skipping_ = skip_members && has_key_ && is_at_field_set();
    if (is_skipping_) skip_members();
    return open();
  }
  bool StartArray() { return open(); }

  bool EndObject(SizeType count) {
    if (std::exchange(is_skipping_, false)) return close(0, nullptr);
    return close(count, Json::object_taking(std::span(stack_).last(count)));
  }

  bool EndArray(SizeType count) {
    Json::Array items;
    items.reserve(count);
    for (auto it = stack_.end() - count; it != stack_.end(); ++it)
      items.push_back(std::move(it->second));
    return close(count, std::move(items));
  }

  bool too_deep() const { return open_.size() > Json::kMaxDepth; }
  bool too_many() const { return values_ > most_values_; }
  Json take() { return std::move(stack_.back().second); }

  // If set, field sets are left out: it moves the reader on to the end of the object that it is in.
  std::function<void()> skip_members;

 private:
  // The top of the stack holds null, so the value is made in its place and not assigned.
  template <typename T>
  void fill(T value) {
    std::construct_at(&stack_.back().second, std::move(value));
  }

  template <typename T>
  bool add(T value) {
    if (!std::exchange(has_key_, false)) stack_.emplace_back();
    fill(std::move(value));
    return ++values_ <= most_values_;
  }

  bool is_at_field_set() const {
    const auto key = [&](size_t up) -> const std::string& {
      return stack_[open_[open_.size() - up]].first;
    };
    return open_.size() >= 3 && stack_.back().first == "fieldsV1" && key(2) == "managedFields" &&
           key(3) == "metadata";
  }

  bool open() {
    if (!std::exchange(has_key_, false)) stack_.emplace_back();
    open_.push_back(stack_.size() - 1);
    return !too_deep();
  }

  bool close(SizeType count, Json container) {
    open_.pop_back();
    stack_.erase(stack_.end() - count, stack_.end());
    fill(std::move(container));
    return ++values_ <= most_values_;
  }

  const bool has_escapes_;
  const size_t most_values_;
  size_t values_ = 0;
  Json::Object stack_;
  std::vector<size_t> open_;  // Where on the stack each open container will go.
  bool has_key_ = false;      // The top of the stack is a member that awaits its value.
  bool is_skipping_ = false;
};

// Such text can be read in place, with no check of its encoding.
bool is_ascii_without_nul(std::string_view text) {
  signed char least = 1;
  for (const char each : text) least = std::min(least, static_cast<signed char>(each));
  return least > 0;
}

Result<Json> build(std::string_view text, bool skips_field_sets, size_t most_values = SIZE_MAX) {
  constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag;

  rapidjson::Reader reader;
  Builder builder(text.contains("\\u"), most_values);
  const auto skip_in = [&](auto& stream) {
    if (!skips_field_sets) return;
    builder.skip_members = [&] { stream.src_ += length_of_members(text.substr(stream.Tell())); };
  };
  rapidjson::ParseResult parsed;
  size_t taken = text.size();
  if (is_ascii_without_nul(text)) {
    std::string scratch;
    scratch.reserve(text.size() + sizeof(uint64_t));
    scratch.append(text).append(sizeof(uint64_t), '\0');
    rapidjson::InsituStringStream stream(scratch.data());
    skip_in(stream);
    parsed = reader.Parse < kFlags | rapidjson::kParseInsituFlag > (stream, builder);
  } else {
    rapidjson::MemoryStream stream(text.data(), text.size());
    skip_in(stream);
    parsed = reader.Parse < kFlags | rapidjson::kParseValidateEncodingFlag > (stream, builder);
    taken = stream.Tell();
  }
  if (builder.too_deep()) return invalid("JSON is nested deeper than {} levels", Json::kMaxDepth);
  if (builder.too_many()) return invalid("JSON has more than {} values", most_values);
  if (parsed.Code() == rapidjson::kParseErrorTermination) {
    return invalid("bad JSON at byte {}: the number is too large", parsed.Offset());
  }
  if (parsed.IsError()) {
    return invalid("bad JSON at byte {}: {}", parsed.Offset(),
                   rapidjson::GetParseError_En(parsed.Code()));
  }
  // RapidJSON takes a NUL byte for the end of the text.
  if (taken != text.size()) return invalid("bad JSON at byte {}: NUL", taken);
  return builder.take();
}

template <typename Writer>
void write(const Json& json, Writer& out) {
  if (json.is_string()) {
    out.String(json.str().data(), static_cast<SizeType>(json.str().size()));
  } else if (json.is_object()) {
    out.StartObject();
    for (const auto& [key, value] : json.members()) {
      out.Key(key.data(), static_cast<SizeType>(key.size()));
      write(value, out);
    }
    out.EndObject();
  } else if (json.is_array()) {
    out.StartArray();
    for (const Json& item : json.items()) write(item, out);
    out.EndArray();
  } else if (json.is_int()) {
    out.Int64(json.integer());
  } else if (json.is_number()) {
    out.Double(json.number());
  } else if (json.is_bool()) {
    out.Bool(json.flag());
  } else {
    out.Null();
  }
}

// RapidJSON's writer takes a string byte by byte, though hardly any needs an escape.
class CompactWriter : public rapidjson::Writer<rapidjson::StringBuffer> {
 public:
  using Writer::Writer;

  void String(const char* text, SizeType size) {
    const auto needs_escape = [](unsigned char each) {
      return each < 0x20 || each == '"' || each == '\\';
    };
    Prefix(rapidjson::kStringType);
    if (std::count_if(text, text + size, needs_escape) > 0) {
      WriteString(text, size);
      return;
    }
    char* out = os_->Push(size + size_t{2});
    *out = '"';
    *std::copy_n(text, size, out + 1) = '"';
  }
  void Key(const char* text, SizeType size) { String(text, size); }
};

}  // namespace

Result<Json> Json::parse(std::string_view text) { return build(text, false); }

Result<Json> Json::parse_at_most(size_t values, std::string_view text) {
  return build(text, false, values);
}

Result<Json> Json::parse_served(std::string_view text) { return build(text, true); }

Json Json::parse_own(std::string_view text) {
  if (text.empty()) return {};
  Result<Json> parsed = parse(text);
  if (!parsed) std::abort();
  return std::move(*parsed);
}

std::string Json::dump() const {
  constexpr size_t kUsualBytes = 2048;
  rapidjson::StringBuffer buffer(nullptr, kUsualBytes);
  CompactWriter writer(buffer);
  write(*this, writer);
  return {buffer.GetString(), buffer.GetSize()};
}

std::string print_json(const Json& json) {
  rapidjson::StringBuffer buffer;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> writer(buffer);
  write(json, writer);
  return std::string(buffer.GetString(), buffer.GetSize()) + "\n";
}

}  // namespace kferry
