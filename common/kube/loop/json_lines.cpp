#include "common/kube/loop/json_lines.h"

#include <utility>

namespace kferry::kube {

std::vector<Result<Json>> JsonLines::feed(
    std::string_view piece, const std::function<Result<Json>(std::string_view)>& parse) {
  std::vector<Result<Json>> documents;
  while (!piece.empty() && (documents.empty() || documents.back())) {
    const size_t end = piece.find('\n');
    std::string_view line = piece.substr(0, end);
    if (partial_.size() + line.size() > kMaxLineBytes) {
      documents.emplace_back(invalid("it is larger than {} MiB", kMaxLineBytes >> 20));
      break;
    }
    if (end == std::string_view::npos || !partial_.empty()) line = partial_ += line;
    if (end == std::string_view::npos) break;
    piece.remove_prefix(end + 1);
    if (!line.empty()) documents.push_back(parse(line));
    std::string().swap(partial_);
  }
  return documents;
}

}  // namespace kferry::kube
