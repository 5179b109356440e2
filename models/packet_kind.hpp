#pragma once

#include <cstdint>

namespace fabricsim {

enum class PacketKind : std::uint8_t {
  kData,
  kProbe,    // data resent after a timeout, which asks for a NAK of every gap before it
  kTrimmed,  // the header of a data packet that found its queue full
  kAck,
  kNak,
  kCnp,
  kPause,
  kCredit,
};

}  // namespace fabricsim
