#include "models/exchange.hpp"

#include <algorithm>
#include <tuple>

namespace fabricsim {

std::vector<FlowDemand> merged(std::vector<FlowDemand> flows) {
  const auto ends = [](const FlowDemand& flow) {
    return std::tuple(flow.source, flow.destination, flow.channel);
  };
  std::ranges::sort(flows, {}, ends);
  std::vector<FlowDemand> sums;
  for (const FlowDemand& flow : flows) {
    if (!sums.empty() && ends(sums.back()) == ends(flow)) {
      sums.back() += flow;
    } else {
      sums.push_back(flow);
    }
  }
  return sums;
}

}  // namespace fabricsim
