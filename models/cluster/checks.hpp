// What can be known of the settings without simulating.
#pragma once

#include <span>
#include <vector>

#include "models/cluster/cluster_settings.hpp"
#include "models/finding.hpp"
#include "models/placed_job.hpp"

namespace fabricsim {

// Warns of unsafe settings, and throws each SettingError that `simulate` would, and those of
// settings that these jobs leave without effect.
std::vector<Finding> check_cluster(const Fabric& fabric, const Routes& routes,
                                   const ClusterSettings& settings,
                                   std::span<const PlacedJob* const> jobs);

void check_recording(const Fabric& fabric, const RecordingSettings& recording);

}  // namespace fabricsim
