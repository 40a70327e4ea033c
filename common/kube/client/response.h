// Reads what an API server answers: documents, refusals and streams of watch events.
#pragma once

#include <functional>
#include <string>

#include "common/base/json.h"
#include "common/kube/loop/json_lines.h"
#include "common/kube/loop/transport.h"

namespace kferry::kube {

Result<Json> interpret(Response response);

// A Status object as an Error. The server's message is kept, within bounds.
Error error_of(int code, const Json& status);

// Splits a watch's bytes into events, wherever the pieces were cut.
class WatchDecoder {
 public:
  using Handler = std::function<void(std::string_view type, const Json& object)>;

  // Stops at an ERROR event or at bytes that are no event.
  Result<void> feed(const Piece& piece, const Handler& handler);

 private:
  JsonLines lines_;
};

}  // namespace kferry::kube
