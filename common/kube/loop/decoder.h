// Makes what a cache holds of the objects that a server sends. Where there is an I/O thread, it
// does so there, and the loop is given little more of each object than its name and version.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/json.h"

namespace kferry::kube {

class Decoder {
 public:
  using Object = std::shared_ptr<const void>;
  struct Decoded {
    uint64_t version = 0;
    std::string uid;
    Object object;
  };

  explicit Decoder(std::function<Object(const Json&)> decode) : decode_(std::move(decode)) {}

  // On any thread.
  Decoded decode(const Json& object) const;

  // These are for the loop. While `delivery` runs, take() finds the objects that came with it.
  void deliver(std::span<const Decoded> objects, const std::function<void()>& delivery);
  Object take(const Json& object) const;

 private:
  const std::function<Object(const Json&)> decode_;
  std::span<const Decoded> delivered_;
};

// The I/O thread's part. Each function parses a text, and adds its objects to `decoded`.
class ObjectReader {
 public:
  using DecoderPtr = std::shared_ptr<const Decoder>;

  // One object, which stays whole in the document, or a list.
  Result<Json> read_answer(std::string text, const DecoderPtr& decoder,
                           std::vector<Decoder::Decoded>& decoded);
  Result<Json> read_event(std::string_view line, const DecoderPtr& decoder,
                          std::vector<Decoder::Decoded>& decoded);

 private:
  struct Answer {
    DecoderPtr decoder;
    std::string text;
    Json identity;
    Decoder::Decoded decoded;
  };

  // A watch soon repeats each of them byte for byte, which then need not be parsed.
  std::deque<Answer> answers_;
};

}  // namespace kferry::kube
