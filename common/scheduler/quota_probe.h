// The questions that the choice of flavors asks about quota and victims. Unless it looks at nodes,
// it learns about the usage in no other way, which AssignmentMemo relies on.
#pragma once

#include "common/scheduler/preemption.h"

namespace kferry::scheduler {

// From the worst to the best.
enum class FitMode {
  NoMatchingFlavor,
  ExceedsMaxQuota,
  NoNodeFits,
  MustBorrow,  // More than is free, and it may not preempt in order to borrow.
  NoCandidates,
  Preempt,
  Reclaim,
  Fit,
};

struct FlavorFit {
  FitMode mode = FitMode::Fit;
  // How far up the tree it has to go for quota; 0 if it does not borrow.
  int borrow_height = 0;

  bool is_no_fit() const { return mode <= FitMode::MustBorrow; }
  bool operator==(const FlavorFit&) const = default;
};

struct QuotaAnswer {
  FlavorFit flavor_fit;
  // Unless it fits: the capacity if it exceeds that, or else what is free.
  Quantity limit;

  bool operator==(const QuotaAnswer&) const = default;
};

// A question, with the answer that it got.
struct QuotaProbe {
  enum class Kind { HasRoom, Fit, FitWithoutVictims, HasVictims };

  Kind kind = Kind::Fit;
  Usage need;
  Usage lacking;
  QuotaAnswer answer;

  // As things stand now.
  QuotaAnswer ask(const Preemptor& preemptor) const;
};

// As if this resource were all that the Workload needed. Where the flavor is ruled out by another
// resource already, victims are not worth looking for.
QuotaAnswer probe_fit(const Preemptor& preemptor, const FlavorResource& key, Quantity amount,
                      const FlavorFit& so_far);
bool probe_room(const Preemptor& preemptor, const Usage& need);
bool probe_victims(const Preemptor& preemptor, const Usage& need, const Usage& lacking);

}  // namespace kferry::scheduler
