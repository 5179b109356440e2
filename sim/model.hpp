// Included by a file that defines a model; see sim/parameters/registry.hpp.
#pragma once

#include <memory>

namespace fabricsim {

template <class Family, class Model>
std::unique_ptr<Family> create() {
  return std::make_unique<Model>();
}

}  // namespace fabricsim
