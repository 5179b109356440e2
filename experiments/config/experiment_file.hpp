// An experiment's TOML, to and from settings with dotted keys such as "ecn.kmin" and "job.0.size".
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/parameters/settings.hpp"

namespace fabricsim {

struct ExperimentFile {
  Settings settings;
  // The [sweep] table in the order written, without "sweep." before its keys.
  std::vector<std::pair<std::string, Setting>> sweep;

  // Applies "key=value" as typed after --set. An empty value removes the key.
  void set(std::string_view assignment);
};

// Both throw an InputError that names the line. Paths in the text are relative to `source`.
ExperimentFile read_experiment_file(const std::string& path,
                                    const std::vector<std::string>& assignments = {});
ExperimentFile parse_experiment(std::string_view text,
                                const std::vector<std::string>& assignments = {},
                                const std::string& source = "experiment");

// A TOML value, or else text that lacks its quotes: 8, true, 4MiB, [ring, tree].
Value parse_typed_value(std::string_view text);

}  // namespace fabricsim
