#pragma once

#include "sim/parameters/parameters.hpp"

namespace fabricsim {

// In US$ at 400 Gb/s; other rates cost in proportion. The defaults lie midway in the usual ranges.
struct Prices {
  double switch_port = 750;
  double optic = 450;
  double cable = 125;
  bool copper_host_links = false;

  void declare(const Parameters& parameters) {
    const Limits<double> price{0.0, 1e9};
    parameters.add("switch_port", switch_port, "US$ for a switch port of 400 Gb/s", price);
    parameters.add("optic", optic, "US$ for a transceiver of 400 Gb/s; a link has two", price);
    parameters.add("cable", cable, "US$ for a cable of 400 Gb/s", price);
    parameters.add("copper_host_links", copper_host_links, "Whether hosts' links need no optics");
  }
};

}  // namespace fabricsim
