// Every parameter of every model in a catalog, with what must be chosen for it to exist.
#pragma once

#include <string>
#include <vector>

#include "experiments/config/catalog.hpp"

namespace fabricsim {

struct ListedParameter {
  Declaration declaration;
  std::string condition;        // "`transport.loss_recovery` is selective_repeat"; empty for always
  std::string default_follows;  // the key that changes its default
};

// The keys of every job and fault are listed as those of job.0 and fault.0.
std::vector<ListedParameter> list_parameters(const Catalog& catalog);

// The one change to `settings`, which are declared, that would make `key` a parameter, in the words
// of such a condition. Empty if there is none.
std::string condition_for(const std::string& key, const Settings& settings, const Catalog& catalog);

// "job.size" for "job.3.size"
std::string without_index(const std::string& key);

}  // namespace fabricsim
