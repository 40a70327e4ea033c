#include "common/kube/loop/decoder.h"

#include <algorithm>
#include <array>

#include "common/api/meta.h"

namespace kferry::kube {
namespace {

// All that a Store reads itself.
Json identity_of(const Json& object) {
  Json::Object metadata;
  metadata.reserve(4);
  for (const char* field : {"name", "namespace", "resourceVersion", "uid"})
    metadata.emplace_back(field, object["metadata"][field]);
  Json identity;
  identity.edit("metadata") = Json::object(std::move(metadata));
  return identity;
}

Json event_of(std::string_view type, Json object) {
  Json event;
  event.edit("object") = std::move(object);
  event.edit("type") = type;
  return event;
}

}  // namespace

Decoder::Decoded Decoder::decode(const Json& object) const {
  return {version_of(object), object["metadata"]["uid"].str(), decode_(object)};
}

void Decoder::deliver(std::span<const Decoded> objects, const std::function<void()>& delivery) {
  delivered_ = objects;
  delivery();
  delivered_ = {};
}

Decoder::Object Decoder::take(const Json& object) const {
  if (delivered_.empty()) return decode_(object);
  const uint64_t version = version_of(object);
  const auto found = std::ranges::find_if(delivered_, [&](const Decoded& each) {
    return each.version == version && each.uid == object["metadata"]["uid"].str();
  });
  return found != delivered_.end() ? found->object : decode_(object);
}

Result<Json> ObjectReader::read_answer(std::string text, const DecoderPtr& decoder,
                                       std::vector<Decoder::Decoded>& decoded) {
  constexpr size_t kMostAnswers = 48;
  constexpr size_t kLongestAnswer = size_t{64} << 10;
  Json document = TRY(Json::parse_served(text));
  if (document["metadata"]["uid"].is_null()) {
    if (document["items"].empty()) return document;
    for (Json& item : document.edit("items").edit_items()) {
      decoded.push_back(decoder->decode(item));
      item = identity_of(item);
    }
    return document;
  }
  decoded.push_back(decoder->decode(document));
  if (text.size() > kLongestAnswer) return document;
  if (text.ends_with('\n')) text.pop_back();
  if (answers_.size() == kMostAnswers) answers_.pop_front();
  answers_.push_back({decoder, std::move(text), identity_of(document), decoded.back()});
  return document;
}

Result<Json> ObjectReader::read_event(std::string_view line, const DecoderPtr& decoder,
                                      std::vector<Decoder::Decoded>& decoded) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 2> kOpenings{
      {{"MODIFIED", R"({"type":"MODIFIED","object":)"}, {"ADDED", R"({"type":"ADDED","object":)"}}};
  for (const auto& [type, opening] : kOpenings) {
    if (!line.starts_with(opening) || !line.ends_with('}')) continue;
    const std::string_view text = line.substr(opening.size(), line.size() - opening.size() - 1);
    const auto answer = std::ranges::find_if(
        answers_, [&](const Answer& each) { return each.decoder == decoder && each.text == text; });
    if (answer == answers_.end()) break;
    decoded.push_back(std::move(answer->decoded));
    Json event = event_of(type, std::move(answer->identity));
    answers_.erase(answer);
    return event;
  }
  Json event = TRY(Json::parse_served(line));
  const std::string& type = event["type"].str();
  if (type == "BOOKMARK" || type == "ERROR") return event;
  decoded.push_back(decoder->decode(event["object"]));
  return event_of(type, identity_of(event["object"]));
}

}  // namespace kferry::kube
