#pragma once

#include "sim/parameters/parameters.hpp"

namespace fabricsim {

inline constexpr Limits<Rate> kLinkRates{1_Mbps, 100'000_Gbps};
inline constexpr Limits<Time> kLinkDelays{0_ps, 1_s};

struct Link {
  Rate rate = 400_Gbps;
  Time delay = 1_us;
  double loss = 0;

  void declare(const Parameters& topology) {
    topology.add("link_rate", rate,
                 "Rate of a link, in each direction; topology.gpu changes the default", kLinkRates);
    topology.add("link_delay", delay, "Propagation delay of a link", kLinkDelays);
  }
};

}  // namespace fabricsim
