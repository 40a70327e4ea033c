// Json to and from text. Only RapidJSON's streaming half is used: it lets the depth be limited
// while parsing, and the document half of release 1.1.0 does not compile with clang 19.
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <charconv>
#include <cmath>
#include <cstdlib>

#include "common/api/json.h"
#include "common/api/print.h"

namespace kferry {
namespace {

using rapidjson::SizeType;

// RapidJSON turns the escape of a lone low surrogate into bytes that it refuses to read again.
std::string well_formed(std::string_view text) {
  std::string mended(text);
  for (size_t at = 0; (at = mended.find('\xED', at)) != std::string::npos; at += 3) {
    if (static_cast<unsigned char>(mended[at + 1]) >= 0xA0) mended.replace(at, 3, "\uFFFD");
  }
  return mended;
}

// Keeps keys and values on stacks until their container ends and its size is known.
class Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  bool Null() { return add(nullptr); }
  bool Bool(bool value) { return add(value); }
  // RapidJSON's own exact conversion reads outside its tables for the largest and smallest numbers.
  bool RawNumber(const char* text, SizeType size, bool /*copy*/) {
    int64_t integer = 0;
    const auto [end, error] = std::from_chars(text, text + size, integer);
    if (error == std::errc{} && end == text + size) return add(integer);
    const double real = std::strtod(std::string(text, size).c_str(), nullptr);
    return std::isfinite(real) && add(real);
  }
  bool String(const char* text, SizeType size, bool /*copy*/) {
    return add(well_formed({text, size}));
  }
  bool Key(const char* text, SizeType size, bool /*copy*/) {
    keys_.push_back(well_formed({text, size}));
    return true;
  }
  bool StartObject() { return ++depth_ <= Json::kMaxDepth; }
  bool StartArray() { return ++depth_ <= Json::kMaxDepth; }

  bool EndObject(SizeType count) {
    Json::Object members;
    members.reserve(count);
    for (size_t left = count; left > 0; --left) {
      members.emplace_back(std::move(keys_[keys_.size() - left]),
                           std::move(values_[values_.size() - left]));
    }
    keys_.resize(keys_.size() - count);
    return close(count, Json::object(std::move(members)));
  }

  bool EndArray(SizeType count) {
    Json::Array items(std::make_move_iterator(values_.end() - count),
                      std::make_move_iterator(values_.end()));
    return close(count, std::move(items));
  }

  bool too_deep() const { return depth_ > Json::kMaxDepth; }
  Json take() { return std::move(values_.back()); }

 private:
  bool add(Json value) {
    values_.push_back(std::move(value));
    return true;
  }

  bool close(SizeType count, Json container) {
    --depth_;
    values_.resize(values_.size() - count);
    return add(std::move(container));
  }

  std::vector<std::string> keys_;
  std::vector<Json> values_;
  size_t depth_ = 0;
};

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

}  // namespace

Result<Json> Json::parse(std::string_view text) {
  constexpr unsigned kFlags =
      rapidjson::kParseValidateEncodingFlag | rapidjson::kParseNumbersAsStringsFlag;
  rapidjson::Reader reader;
  rapidjson::MemoryStream stream(text.data(), text.size());
  Builder builder;
  const rapidjson::ParseResult parsed = reader.Parse<kFlags>(stream, builder);
  if (builder.too_deep()) return invalid("JSON is nested deeper than {} levels", kMaxDepth);
  if (parsed.Code() == rapidjson::kParseErrorTermination) {
    return invalid("bad JSON at byte {}: the number is too large", parsed.Offset());
  }
  if (parsed.IsError()) {
    return invalid("bad JSON at byte {}: {}", parsed.Offset(),
                   rapidjson::GetParseError_En(parsed.Code()));
  }
  // RapidJSON takes a NUL byte for the end of the text.
  if (stream.Tell() != text.size()) return invalid("bad JSON at byte {}: NUL", stream.Tell());
  return builder.take();
}

Json Json::parse_own(std::string_view text) {
  if (text.empty()) return {};
  Result<Json> parsed = parse(text);
  if (!parsed) std::abort();
  return std::move(*parsed);
}

std::string Json::dump() const {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer writer(buffer);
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
