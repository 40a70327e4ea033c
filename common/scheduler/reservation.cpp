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
  const auto count = priorities.try_emplace(reservation.priority).first;
  count->second += sign;
  if (count->second == 0) priorities.erase(count);
}

}  // namespace kferry::scheduler
