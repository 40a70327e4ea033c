#include "common/scheduler/reservation.h"

#include <set>

namespace kferry::scheduler {

void Reservations::apply(const Reservation& reservation, int sign) {
  std::set<const Reservation*>& peers = reservation.evicting ? evicting : active;
  if (sign > 0) {
    peers.insert(&reservation);
  } else {
    peers.erase(&reservation);
  }
  if (reservation.evicting) return;
  const auto sum = priorities.try_emplace(reservation.priority).first;
  sum->second.count += sign;
  if (reservation.worker_lost || !reservation.preempted_by.empty())
    sum->second.may_be_exempt += sign;
  add(sum->second.usage, reservation.usage, sign);
  if (sum->second.count == 0) priorities.erase(sum);
}

}  // namespace kferry::scheduler
