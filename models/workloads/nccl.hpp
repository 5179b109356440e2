// NCCL's wire protocols and its other constants, from its src/graph/tuning.cc and
// src/include/device.h.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "sim/units.hpp"

namespace fabricsim {

struct NcclProtocol {
  std::string_view name;
  std::int64_t payload;  // bytes of data in each `line`; the rest is a flag that says it is there
  std::int64_t line;
  Bytes slot;               // the payload of one of a connection's buffer slots
  Bytes ring_chunk;         // the most that a ring's channel sends in one step
  std::int64_t slices;      // messages to that chunk
  Bytes least_per_channel;  // smaller collectives use fewer channels
  Time setup;               // added to the launch
  Time synchronisation;     // before each send: the fence that flags make cheaper, or needless
  double copy_efficiency;
  bool through_host_memory = false;  // on its way to the NIC, so that the CPU can check the flags
};

inline constexpr std::array kNcclProtocols{
    NcclProtocol{"simple", 1, 1, 512_KiB, 2_MiB, 2, 32_KiB, 1800_ns, 2800_ns, 1.0},
    NcclProtocol{"ll", 8, 16, 32_KiB, 32_KiB, 1, 4_KiB, 0_ns, 0_ns, 0.3, true},
    NcclProtocol{"ll128", 120, 128, 576'000_B, 576'000_B, 1, 5_KiB, 7400_ns, 1300_ns, 0.92},
};

namespace nccl {

inline constexpr std::uint32_t kMostChannels = 64;
inline constexpr std::int64_t kBufferSlots = 8;
inline constexpr Bytes kSmallestSlice = 32_KiB;
inline constexpr Bytes kPeerChunkBetweenServers = 128_KiB;
inline constexpr Bytes kPeerChunkWithinServer = 512_KiB;
// A tree's channel reads up to three inputs and writes as many outputs, and so reaches about this
// share of a ring's rate.
inline constexpr double kTreeCopyEfficiency = 0.62;

// What all channels together can move through host memory.
constexpr Rate host_memory_rate(std::uint32_t servers) { return servers == 2 ? 39_GBps : 20_GBps; }

}  // namespace nccl

}  // namespace fabricsim
