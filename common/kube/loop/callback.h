// A callback that ends with its handle. A handler may be queued already by the time that it is
// cancelled, so it holds the callback weakly.
#pragma once

#include <utility>

#include "common/kube/loop/clock.h"

namespace kferry::kube {

class Callback : public Pending {
 public:
  explicit Callback(std::function<void()> callback)
      : callback_(std::make_shared<std::function<void()>>(std::move(callback))) {}

  auto handler() const {
    return [weak = std::weak_ptr(callback_)](auto... /*outcome*/) {
      if (const auto callback = weak.lock()) (*callback)();
    };
  }

 private:
  std::shared_ptr<std::function<void()>> callback_;
};

}  // namespace kferry::kube
