// What a controller decides: API calls as plain data, and when to look again.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/meta.h"

namespace kferry {

struct Action {
  enum class Verb { Create, DryRunCreate, Patch, PatchStatus, Delete, Evict, Read };

  Verb verb = Verb::Read;
  const Kind* kind = nullptr;
  Key key;
  Json body;
  // For the log, such as "start the job".
  std::string_view intent;

  bool operator==(const Action&) const = default;
};

Action create(const Kind& kind, Json object, std::string_view intent);
Action read(const Kind& kind, Key key, std::string_view intent);

// Merge patches that apply only to the version that was observed.
Action patch(const Kind& kind, const Meta& seen, Json changes, std::string_view intent);
Action patch_status(const Kind& kind, const Meta& seen, Json changes, std::string_view intent);
Action patch_conditions(const Kind& kind, const Meta& seen, const Conditions& conditions,
                        std::string_view intent);
Action drop_finalizer(const Kind& kind, const Meta& seen, std::string_view finalizer);

struct DeleteOptions {
  // Fail if the object has changed since it was observed. Its UID is always checked.
  bool only_this_version = false;
  // Keep the object until what it owns is gone.
  bool foreground = false;
};

Action remove(const Kind& kind, const Meta& seen, DeleteOptions options, std::string_view intent);

// Deletes a Pod if its disruption budgets allow that.
Action evict_pod(const Meta& seen, std::string_view intent);

struct Event {
  enum class Type { Normal, Warning };

  const Kind* kind = nullptr;
  Key key;
  std::string uid;
  Type type = Type::Normal;
  std::string reason;
  std::string message;

  bool operator==(const Event&) const = default;
};

Event event(const Kind& kind, const Meta& about, Event::Type type, std::string reason,
            std::string message);

struct Plan {
  // In order. The first failure ends the plan, and the controller looks again.
  std::vector<Action> actions;
  // Emitted once the first action, which they announce, has landed; at once if there is none.
  std::vector<Event> events;
  std::optional<Duration> wake_after;
  // Without actions: for how long changes are left to gather before the next pass.
  Duration rest{};

  // The earliest wake-up wins.
  void wake_in(Duration delay);
};

}  // namespace kferry
