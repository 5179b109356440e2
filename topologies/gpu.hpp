// The generations of GPU, each with its usual server. docs/servers.md gives the sources.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sim/units.hpp"

namespace fabricsim {

// The lossless links that join the GPUs of one server, or of one rack.
struct ScaleUp {
  std::string name;
  Rate rate;             // of payload, for each GPU and direction
  Time delay;            // from GPU to GPU
  bool reduces = false;  // the switch can sum and multicast (NVLS)
  bool mesh = false;     // there is no switch: each pair has its own equal part of `rate`
};

enum class Architecture : std::uint8_t { kAmpere, kHopper, kBlackwell, kCdna };

struct GpuModel {
  std::string_view name;
  Architecture architecture;

  std::string_view scale_up;  // the name of its links
  int gpus_per_server;
  int scale_up_domain;  // 0 if that is the server
  Rate nic_rate;

  double bf16_teraflops;  // dense
  double fp8_teraflops;
  Bytes memory;
  Rate memory_bandwidth;

  Rate channel_rate;              // at which one channel of a collective copies
  std::optional<Rate> pcie_rate;  // from GPU to NIC, where that is less than the NICs of its day
};

std::span<const GpuModel> gpu_models();
std::span<const ScaleUp> scale_up_presets();

// The first GPU that had such links; an H100 for any others, or none.
const GpuModel& gpu_with(const std::optional<ScaleUp>& links);

}  // namespace fabricsim
