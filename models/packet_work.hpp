// How much work the packet engine has with a flow, counted without running it.
#pragma once

#include "models/exchange.hpp"
#include "models/wire_format.hpp"

namespace fabricsim {

// In packet-hops, or what takes as long. `links` are those of the network that it crosses.
inline double packet_work(const WireFormat& wire, const FlowDemand& flow, double links,
                          bool uses_scale_up) {
  constexpr double kOfFlow = 40;
  constexpr double kOfMessage = 6;
  constexpr double kOfScaleUpSlice = 2;
  const auto messages = static_cast<double>(flow.messages);
  const double packets = flow.size / wire.mtu + messages;  // the last of each is partly filled
  const double slices = uses_scale_up ? flow.size / 256_KiB : 0;
  return kOfFlow + (kOfMessage + links) * messages + links * packets + kOfScaleUpSlice * slices;
}

}  // namespace fabricsim
