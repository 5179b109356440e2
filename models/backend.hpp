// An engine, as the rest of the program sees it. It is made for one fabric with its settings, and
// gives each rank's program a Host.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "models/placed_job.hpp"
#include "models/records.hpp"

namespace fabricsim {

struct Progress {
  Time now;
  Bytes acknowledged;  // payload, over all flows
};

// None of this changes the result of a run that completes.
struct RunOptions {
  std::optional<int> threads;   // by default, from the fabric's size and the cores
  bool strict = false;          // run every switch in time order, to check the faster order against
  bool forces_sharing = false;  // use all threads even for light windows, to check them against one
  // Called some ten times a second. Returning false ends the run as interrupted.
  std::function<bool(const Progress&)> keep_going;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // Throws a SettingError, before simulating, for settings that it cannot honour.
  virtual Outcome run(std::span<const PlacedJob* const> jobs, const RunOptions& options) const = 0;
};

}  // namespace fabricsim
