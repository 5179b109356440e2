// A protocol is a wire format, a kind of flow control, and the defaults that go with them.
#pragma once

#include <string_view>

#include "models/wire_format.hpp"

namespace fabricsim {

struct FabricProtocol {
  enum class WhenFull { kPause, kWithholdCredit, kDrop, kTrim };

  std::string_view name;
  WireFormat wire;
  WhenFull when_full;
  std::string_view congestion_control;
  std::string_view load_balancing = "ecmp";
};

// LRH 8, BTH 12, ICRC 4 and VCRC 2; an ACK adds an AETH of 4.
inline constexpr WireFormat kInfiniBandWire{
    .headers = 26_B, .gap = 0_B, .ack = 30_B, .cnp = 42_B, .pause = 8_B};

// The sizes of the Ultra Ethernet Consortium's simulator, with Ethernet's preamble and gap.
inline constexpr WireFormat kUltraEthernetWire{.headers = 64_B, .ack = 64_B};

inline constexpr FabricProtocol kFabricProtocols[] = {
    {"roce", {}, FabricProtocol::WhenFull::kPause, "dcqcn"},
    {"lossy_roce", {}, FabricProtocol::WhenFull::kDrop, "dcqcn"},
    {"infiniband", kInfiniBandWire, FabricProtocol::WhenFull::kWithholdCredit, "none", "adaptive"},
    {"uec", kUltraEthernetWire, FabricProtocol::WhenFull::kTrim, "nscc", "reps"},
};

}  // namespace fabricsim
