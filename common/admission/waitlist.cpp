#include "common/admission/waitlist.h"

#include <tuple>

namespace kferry::admission {

bool Rank::operator<(const Rank& other) const {
  return std::tie(other.priority, since, arrival, key) <
         std::tie(priority, other.since, other.arrival, other.key);
}

Waitlist::Ticket Waitlist::join(Demand demand, const Rank& rank, const Tell& tell) {
  const auto ticket = lines_.try_emplace(std::move(demand)).first;
  Line& line = ticket->second;
  if (!line.members.empty()) index_of(line).erase(*line.members.begin());
  // Age can decide whom a Workload may preempt, so a new first member gets its own try.
  if (line.members.insert(rank).first == line.members.begin()) line.set_aside = false;
  index_of(line).emplace(*line.members.begin(), ticket);
  if (line.set_aside) {
    tell(rank.key, *line.told);
  } else {
    line.untold.insert(rank.key);
  }
  return ticket;
}

void Waitlist::leave(Ticket ticket, const Rank& rank) {
  Line& line = ticket->second;
  index_of(line).erase(*line.members.begin());
  line.members.erase(rank);
  line.untold.erase(rank.key);
  if (line.members.empty()) {
    lines_.erase(ticket);
  } else {
    index_of(line).emplace(*line.members.begin(), ticket);
  }
}

std::optional<Waitlist::Ticket> Waitlist::next(bool strict) const {
  if (open_.empty()) return {};
  if (strict && !aside_.empty() && aside_.begin()->first < open_.begin()->first) return {};
  return open_.begin()->second;
}

void Waitlist::set_aside(Ticket ticket, const Explanation& why, const Tell& tell) {
  Line& line = ticket->second;
  aside_.insert(open_.extract(*line.members.begin()));
  line.set_aside = true;
  const bool new_reason = !line.told || line.told->reason != why.reason;
  size_t left = new_reason ? line.members.size() : kToldOfAmounts;
  for (auto it = line.members.begin(); it != line.members.end() && left > 0; ++it, --left) {
    tell(it->key, why);
  }
  for (const Key& key : std::exchange(line.untold, {})) tell(key, why);
  line.told = why;
}

void Waitlist::reopen() {
  for (const auto& [rank, ticket] : aside_) ticket->second.set_aside = false;
  open_.merge(aside_);
}

}  // namespace kferry::admission
