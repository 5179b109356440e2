#include "topologies/formats/link_checks.hpp"

#include <fmt/core.h>

#include "sim/text/quantity_text.hpp"

namespace fabricsim {
namespace {

template <class T>
T within(T value, const Limits<T>& limits, std::string_view what) {
  if (value >= *limits.least && value <= *limits.most) return value;
  throw InputError(fmt::format("a link's {} must be from {} to {}, not {}", what,
                               exact_text(*limits.least), exact_text(*limits.most),
                               exact_text(value)));
}

}  // namespace

Rate parse_link_rate(std::string_view text) { return within(parse_rate(text), kLinkRates, "rate"); }

Time parse_link_delay(std::string_view text) {
  return within(parse_time(text), kLinkDelays, "delay");
}

void add_checked_link(Graph& graph, NodeId one, NodeId other, Link link) {
  const auto in_file = [&](NodeId node) {
    return graph[node].label.empty() ? std::to_string(graph[node].number) : graph[node].label;
  };
  if (link.loss < 0 || link.loss > 1) {
    throw InputError(fmt::format("a link's loss rate must be from 0 to 1, not {:g}", link.loss));
  }
  if (one == other) {
    throw InputError(fmt::format("a link joins node {} to itself; remove it", in_file(one)));
  }
  if (graph[one].tier == 0 && graph[other].tier == 0) {
    throw InputError(
        fmt::format("a link joins hosts {} and {}, and host-to-host links are not supported; put a "
                    "switch between them",
                    in_file(one), in_file(other)));
  }
  graph.connect(one, other, link);
}

}  // namespace fabricsim
