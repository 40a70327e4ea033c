// Json to and from text. Only RapidJSON's streaming half is used: it lets the depth be limited
// while parsing, and the document half of release 1.1.0 does not compile with clang 19.
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cstdlib>
#include <limits>

#include "common/api/json.h"

namespace kferry {
namespace {

using rapidjson::SizeType;

// Keeps keys and values on stacks until their container ends and its size is known.
class Builder {
 public:
  bool Null() { return add(nullptr); }
  bool Bool(bool value) { return add(value); }
  bool Int(int value) { return add(value); }
  bool Uint(unsigned value) { return add(int64_t{value}); }
  bool Int64(int64_t value) { return add(value); }
  bool Uint64(uint64_t value) {
    return value <= std::numeric_limits<int64_t>::max() ? add(static_cast<int64_t>(value))
                                                        : add(static_cast<double>(value));
  }
  bool Double(double value) { return add(value); }
  static bool RawNumber(const char* /*text*/, SizeType /*size*/, bool /*copy*/) { return false; }
  bool String(const char* text, SizeType size, bool /*copy*/) {
    return add(std::string_view(text, size));
  }
  bool Key(const char* text, SizeType size, bool /*copy*/) {
    keys_.emplace_back(text, size);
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

void write(const Json& json, rapidjson::Writer<rapidjson::StringBuffer>& out) {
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
      rapidjson::kParseValidateEncodingFlag | rapidjson::kParseFullPrecisionFlag;
  rapidjson::Reader reader;
  rapidjson::MemoryStream stream(text.data(), text.size());
  Builder builder;
  const rapidjson::ParseResult parsed = reader.Parse<kFlags>(stream, builder);
  if (builder.too_deep()) return invalid("JSON is nested deeper than {} levels", kMaxDepth);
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

}  // namespace kferry
