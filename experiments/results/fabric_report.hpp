// What `fabricsim topology` prints.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "topologies/figures.hpp"

namespace fabricsim {

struct FabricReport {
  std::string file;
  std::string description;
  std::string routing;
  std::int64_t hosts;
  std::int64_t gpus_per_server;
  std::int64_t nics_per_server;
  std::int64_t gpus_per_domain;
  std::string gpu;
  std::int64_t switches;
  std::int64_t links;
  std::optional<ScaleUp> scale_up;
  FabricFigures figures;
};

// A column for each fabric.
std::string fabrics_text(std::span<const FabricReport> reports);

// An object for one fabric, and a list of them for several.
std::string fabrics_json(std::span<const FabricReport> reports);

}  // namespace fabricsim
