// Prepares and runs jobs on a Rig's fabric.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/workloads/planned_exchange.hpp"
#include "tests/support/rig.hpp"

namespace fabricsim {

Platform platform_of(const Rig& rig);

// With each rank on the host of its number, and the default tuner.
Site site_on(const Platform& platform);

// Each setting is "key=value", with the keys of a [[job]] table.
std::unique_ptr<Job> make_job(const Rig& rig, const std::string& kind,
                              const std::vector<std::string>& settings);

Outcome run_job(const Rig& rig, const PlacedJob& job);

// From the job's start. Throws if it does not complete.
Time simulated_time(const Rig& rig, const Job& job);

// At 400 Gb/s and 1 us a link, with eight GPUs a server unless told otherwise.
std::vector<std::string> rails(int servers, int gpus_per_server = 8);

}  // namespace fabricsim
