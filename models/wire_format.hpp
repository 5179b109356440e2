// How many bytes each kind of packet takes. The defaults are RoCEv2 over IPv4, untagged.
#pragma once

#include <algorithm>

#include "sim/units.hpp"

namespace fabricsim {

// A frame is what a buffer holds. On the wire it takes `gap` more.
struct WireFormat {
  Bytes mtu = 4096_B;    // payload, in whole words
  Bytes headers = 62_B;  // Ethernet 14, IPv4 20, UDP 8, BTH 12, ICRC 4, FCS 4
  Bytes gap = 20_B;      // preamble and inter-frame gap
  Bytes word = 4_B;      // a payload is padded to a whole number of these
  Bytes ack = 66_B;
  Bytes cnp = 78_B;
  Bytes pause = 64_B;  // or a credit frame

  Bytes frame(Bytes payload) const {
    return (payload == mtu ? mtu : word * pieces(payload, word)) + headers;
  }

  Bytes largest_frame() const { return frame(mtu); }

  Bytes smallest_frame() const { return std::min({headers, ack, cnp, pause}); }

  Bytes smallest_buffered_frame() const { return std::min(headers, ack); }

  // An empty message still takes a packet.
  std::int64_t packets(Bytes message) const {
    return std::max<std::int64_t>(1, pieces(message, mtu));
  }

  Bytes last_payload(Bytes message) const { return message - mtu * (packets(message) - 1); }

  Bytes on_wire(Bytes message) const {
    return (largest_frame() + gap) * (packets(message) - 1) + frame(last_payload(message)) + gap;
  }
};

}  // namespace fabricsim
