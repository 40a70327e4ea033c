// What a cluster says to a job that it is offered.
#pragma once

#include <boost/describe/enum.hpp>
#include <span>
#include <string>
#include <vector>

#include "common/base/result.h"

namespace kferry {

// The names are stored, and are the values of the rejection metric's label.
// clang-format off
BOOST_DEFINE_ENUM_CLASS(RejectionReason,
  Other,
  // By the worker's queue.
  ExceedsMaxQuota, NoMatchingFlavor, NoNodeFits, QueueInactive, Misconfigured,
  // By its API server.
  NamespaceMissing, KindNotServed, ResourceQuota, Denied, Forbidden, Invalid, NameTaken,
  // After a start that failed.
  PodsReadyTimeout, NodeFailures, FailedToStart,
  // By the hub's own rules.
  Cordoned, NotAllowed)

BOOST_DEFINE_ENUM_CLASS(Answer, Awaited, Admitted, Full, Rejected, Unreachable, NotAsked)
// clang-format on

struct Rejection {
  RejectionReason reason = RejectionReason::Other;
  std::string message;

  // For a write that an API server has refused.
  static Rejection of(const Error& error);
  bool operator==(const Rejection&) const = default;
};

struct Verdict {
  std::string cluster;
  Answer answer = Answer::Awaited;
  RejectionReason reason = RejectionReason::Other;  // Only of a rejection.
  std::string message;                              // The cluster's own.

  bool operator==(const Verdict&) const = default;
};

// For people, such as "no answer yet".
std::string_view describe(Answer answer);
// Such as "a: rejected (why); b: unreachable". Long messages are cut so that every cluster shows.
std::string describe(std::span<const Verdict> verdicts);

// A few stay as they are. Of many, those that say most go first, and several that say the same
// become one, whose `cluster` names some and counts the rest.
std::vector<Verdict> grouped(std::span<const Verdict> verdicts);

}  // namespace kferry
