// An importer turns another simulator's configuration into an ordinary experiment.
#pragma once

#include <string>
#include <vector>

#include "sim/parameters/registry.hpp"

namespace fabricsim {

struct Catalog;

struct ImportRequest {
  std::string config;
  // Each stands in for the file that the config names, if it is not empty.
  std::string topology;
  std::string flows;
};

struct Imported {
  std::string experiment;          // TOML that runs from any folder
  std::vector<std::string> notes;  // what did not carry over
};

class Importer {
 public:
  virtual ~Importer() = default;

  // Throws an InputError, also for whatever the experiment would be refused for.
  virtual Imported convert(const ImportRequest& request, const Catalog& catalog) const = 0;
};

Registry<Importer> built_in_importers();

}  // namespace fabricsim
