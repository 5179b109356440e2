#pragma once

#include <map>
#include <set>
#include <string>
#include <variant>

#include "sim/units.hpp"

namespace fabricsim {

// What parameters that were left out came to, by key. One may differ from place to place.
struct WorkedOut {
  // Text is a rule, for what no one value can stand for.
  using Figure = std::variant<Time, Rate, Bytes, bool, std::string>;

  // Each with the rate of its link, if the parameter takes a value for each rate.
  std::map<std::string, std::set<std::pair<Figure, Rate>>> figures;

  void add(const std::string& key, Figure figure, Rate link = {}) {
    figures[key].emplace(std::move(figure), link);
  }
};

}  // namespace fabricsim
