// A format of trace is one file here and one line in built_in.cpp.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/workloads/schedule/schedule.hpp"
#include "sim/parameters/registry.hpp"

namespace fabricsim {

// For a file that runs on any number of ranks.
struct RanksOffered {
  std::uint32_t count;
  bool chosen;  // by the user; otherwise it is the fabric's hosts, and the file's own number wins
};

class TraceFormat {
 public:
  virtual ~TraceFormat() = default;

  // Its own keys of the [[job]] table.
  virtual void declare(const Parameters& /*parameters*/) {}

  // What the user may leave off the path.
  virtual std::vector<std::string> endings() const { return {}; }

  // The other files that `read` would open.
  virtual std::vector<std::string> companions(const std::string& /*path*/) const { return {}; }

  virtual Schedule read(const std::string& path, RanksOffered offered) const = 0;
};

Registry<TraceFormat> built_in_trace_formats();

}  // namespace fabricsim
