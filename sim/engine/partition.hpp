// A partition is a part of the model that shares no state with any other. What it sends takes at
// least the lookahead to arrive, so it can run a whole window of that length alone.
#pragma once

#include <cstdint>

#include "sim/engine/inbox.hpp"
#include "sim/engine/outbox.hpp"

namespace fabricsim {

template <class Event>
class Partition {
 public:
  virtual ~Partition() = default;

  // Does all its work before the window's end, and returns when it next has work of its own.
  // It may be run when it has none, and must act the same wherever windows begin and end.
  virtual Time run(Inbox<Event>& inbox, Outbox<Event>& outbox) = 0;
};

}  // namespace fabricsim
