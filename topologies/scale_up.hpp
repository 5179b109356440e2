// The switch inside a server.
#pragma once

#include <optional>
#include <string>

#include "sim/parameters/parameters.hpp"
#include "topologies/fabric.hpp"

namespace fabricsim {

struct ScaleUpSettings {
  std::string preset;
  std::optional<Rate> rate;
  std::optional<Time> delay;

  void declare(const Parameters& topology);

  // `in_file` is what a topology file describes, if anything.
  std::optional<ScaleUp> resolve(std::uint32_t gpus_per_server,
                                 const std::optional<ScaleUp>& in_file) const;
};

}  // namespace fabricsim
