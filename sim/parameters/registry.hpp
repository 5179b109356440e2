// The models of one family, such as topologies, by the names that experiments use.
//
// A model is one source file, which defines a class and ends with
//   template std::unique_ptr<Topology> create<Topology, Star>();   // from sim/model.hpp
// and one line in the list of its folder's built_in.cpp:
//   {"star", "Every host on one switch", create<Topology, class Star>},
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sim/parameters/parameters.hpp"

namespace fabricsim {

template <class Family, class Model>
std::unique_ptr<Family> create();

template <class Family>
struct Registration {
  std::string_view name;
  std::string_view help;
  std::unique_ptr<Family> (*create)();
};

template <class Family>
using Registry = std::vector<Registration<Family>>;

template <class Family, std::size_t kModels>
Registry<Family> registry_of(const Registration<Family> (&list)[kModels]) {
  return {list, list + kModels};
}

}  // namespace fabricsim
