#pragma once

#include <variant>

#include "models/network/link.hpp"
#include "models/rank_program.hpp"
#include "models/server/scale_up_switch.hpp"
#include "sim/engine/event_queue.hpp"

namespace fabricsim {

class RankSeat;

// The time within one server, and what its parts have planned for later.
struct ServerClock {
  struct Start {
    RankSeat* seat;
  };

  struct Wake {
    RankSeat* seat;
    std::uint64_t token;
  };

  struct Receive {
    RankSeat* seat;
    Message message;
  };

  // A transfer has got past the sender's software, or across the scale-up switch.
  struct Dispatch : Transfer {};

  struct Crossed : Transfer {};

  Time now;
  PacketOutbox* outbox = nullptr;  // of the window that is running
  EventQueue<std::variant<Start, Wake, Receive, Dispatch, Crossed>> events;
};

}  // namespace fabricsim
