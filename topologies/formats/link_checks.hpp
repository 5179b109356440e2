// What any topology file's links must satisfy. The functions throw an InputError without a place.
#pragma once

#include <string_view>

#include "topologies/graph.hpp"

namespace fabricsim {

Rate parse_link_rate(std::string_view text);
Time parse_link_delay(std::string_view text);
void add_checked_link(Graph& graph, NodeId one, NodeId other, Link link);

}  // namespace fabricsim
