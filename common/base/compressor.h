// Compresses short texts that are much alike, against a dictionary of earlier ones.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace kferry {

// It never changes, and may be read on any thread.
struct Compressed {
  std::shared_ptr<const std::string> dictionary;
  std::vector<char> bytes;
  size_t size = 0;  // Of the text.

  std::string text() const;
};

class Compressor {
 public:
  Compressor();
  ~Compressor();

  // The text must be under 2 GiB.
  Compressed compress(std::string_view text);

 private:
  struct State;

  void learn(std::string_view text);

  std::unique_ptr<State> state_;
  std::shared_ptr<const std::string> dictionary_;
  // Recent texts that the dictionary did little for.
  std::string samples_;
  size_t bytes_since_learning_ = 0;
};

}  // namespace kferry
