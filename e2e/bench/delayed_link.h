// A relay on loopback that holds every byte back for a while, as a distant network would.
#pragma once

#include <cstdint>
#include <memory>

#include "common/kube/loop/loop.h"

namespace kferry::bench {

class DelayedLink {
 public:
  // Leads to that port of 127.0.0.1.
  DelayedLink(kube::Loop& loop, uint16_t target, Duration round_trip);
  ~DelayedLink();

  uint16_t port() const;

 private:
  struct Listener;
  std::shared_ptr<Listener> listener_;
};

}  // namespace kferry::bench
