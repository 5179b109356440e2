#pragma once

#include "models/network/link.hpp"
#include "sim/containers/fifo.hpp"

namespace fabricsim {

// One lane of one egress port of a switch.
struct alignas(64) LaneQueue {
  Fifo<Packet> packets;
  Bytes bytes;
  Bytes deepest;  // since sampling last took this figure
  PauseTimer pause;
};

}  // namespace fabricsim
