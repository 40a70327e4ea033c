// Splits a stream's bytes into JSON documents, one to a line, wherever the pieces were cut.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/json.h"

namespace kferry::kube {

class JsonLines {
 public:
  // Several times the largest object that etcd stores.
  static constexpr size_t kMaxLineBytes = size_t{32} << 20;

  // The documents that this piece completes, up to the first error.
  std::vector<Result<Json>> feed(
      std::string_view piece,
      const std::function<Result<Json>(std::string_view)>& parse = Json::parse_served);

 private:
  std::string partial_;
};

}  // namespace kferry::kube
