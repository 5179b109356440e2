#include "topologies/scale_up.hpp"

#include <algorithm>
#include <vector>

#include "topologies/idle_reasons.hpp"

namespace fabricsim {
namespace {

// The rates are the payload rates that NCCL's rings reach, not the links' signalling rates.
std::vector<ScaleUp> presets() {
  return {{"nvlink3", 232_GBps, 1200_ns},
          {"nvlink4", 358_GBps, 300_ns},
          {"nvlink5", 682_GBps, 300_ns},
          {"pcie5", 50_GBps, 1_us}};
}

ScaleUp preset_named(const std::string& name) {
  const std::vector<ScaleUp> all = presets();
  return *std::ranges::find(all, name, &ScaleUp::name);
}

}  // namespace

void ScaleUpSettings::declare(const Parameters& topology) {
  const Parameters scale_up = topology.idle_if(idle::kNoScaleUp);
  preset =
      topology.idle_if(idle::kOneGpu)
          .choose_text(
              "scale_up", names_of(presets(), {"auto", "none"}), "auto",
              "The switch between a server's GPUs; auto is a topology file's own, or else nvlink4");
  scale_up.add("scale_up_rate", rate,
               "Payload rate of each GPU through that switch; by default the preset's",
               {1_Mbps, 1'000'000_Gbps});
  scale_up.add("scale_up_delay", delay,
               "Delay from GPU to GPU through that switch; by default the preset's", {0_ps, 1_s});
}

std::optional<ScaleUp> ScaleUpSettings::resolve(std::uint32_t gpus_per_server,
                                                const std::optional<ScaleUp>& in_file) const {
  const bool none = (preset == "auto" && in_file ? in_file->name : preset) == "none";
  if (gpus_per_server == 1 || none) return std::nullopt;
  ScaleUp scale_up =
      preset == "auto" ? in_file.value_or(preset_named("nvlink4")) : preset_named(preset);
  if (rate && preset == "auto") scale_up.name = "custom";
  scale_up.rate = rate.value_or(scale_up.rate);
  scale_up.delay = delay.value_or(scale_up.delay);
  return scale_up;
}

}  // namespace fabricsim
