#include "common/base/compressor.h"

#include <lz4.h>

#include <cstdlib>

namespace kferry {

// LZ4 with the dictionary loaded, which is faster to copy than to make again.
struct Compressor::State {
  LZ4_stream_t stream;
};

std::string Compressed::text() const {
  std::string whole(size, '\0');
  const int length = LZ4_decompress_safe_usingDict(
      bytes.data(), whole.data(), static_cast<int>(bytes.size()), static_cast<int>(size),
      dictionary->data(), static_cast<int>(dictionary->size()));
  if (length != static_cast<int>(size)) std::abort();
  return whole;
}

Compressor::Compressor() = default;
Compressor::~Compressor() = default;

void Compressor::learn(std::string_view text) {
  constexpr size_t kMostBytes = size_t{48} << 10;
  samples_ += text;
  if (samples_.size() > kMostBytes) samples_.erase(0, samples_.size() - kMostBytes);
  // A dictionary lasts as long as any text that uses it, so it must be small beside those.
  if (dictionary_ && bytes_since_learning_ < 4 * dictionary_->size()) return;
  bytes_since_learning_ = 0;
  dictionary_ = std::make_shared<const std::string>(samples_);
  state_ = std::make_unique<State>();
  LZ4_initStream(&state_->stream, sizeof state_->stream);
  LZ4_loadDict(&state_->stream, dictionary_->data(), static_cast<int>(dictionary_->size()));
}

Compressed Compressor::compress(std::string_view text) {
  if (!dictionary_) learn(text);
  State state = *state_;
  const int size = static_cast<int>(text.size());
  std::vector<char> room(static_cast<size_t>(LZ4_compressBound(size)));
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): `size` is its length.
  const int length = LZ4_compress_fast_continue(&state.stream, text.data(), room.data(), size,
                                                static_cast<int>(room.size()), 1);
  Compressed compressed{dictionary_, {room.begin(), room.begin() + length}, text.size()};
  bytes_since_learning_ += compressed.bytes.size();
  if (compressed.bytes.size() > text.size() / 8) learn(text);
  return compressed;
}

}  // namespace kferry
