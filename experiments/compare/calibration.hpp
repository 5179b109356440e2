// Fits a few physical keys of an experiment to times measured on a real cluster.
#pragma once

#include <string>
#include <vector>

#include "experiments/config/catalog.hpp"
#include "models/finding.hpp"
#include "sim/parameters/settings.hpp"

namespace fabricsim {

struct Calibration {
  struct Key {
    std::string name;
    Value before;
    Value after;
    bool at_limit;  // the measurements ask for more than is plausible
  };

  // The median magnitudes of the α-β time's errors, on the rows that were left out of the fit.
  struct Errors {
    std::string of;
    std::size_t rows;
    double before;
    double after;
  };

  Settings settings;  // those given, and the fitted keys
  std::vector<Key> keys;
  std::size_t rows_fitted = 0;
  std::vector<Errors> errors;  // of each table that was fitted, and last of all together
  std::vector<Finding> findings;
};

// The same inputs give the same fit. Throws an InputError.
Calibration calibrate(const Settings& given, const std::vector<std::string>& logs,
                      const Catalog& catalog);

}  // namespace fabricsim
