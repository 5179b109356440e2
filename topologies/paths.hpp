// Single paths through the routes, and their names as segment routing carries them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "topologies/routes.hpp"

namespace fabricsim {

// A number in mixed radix. A switch with n next hops takes the one at code % n, in the order of
// Routes::next_hops, and passes on code / n.
using PathCode = std::uint16_t;

// The egress ports of one path without detours, from the source's NIC port to the last switch's.
// It costs a table lookup a hop.
std::vector<PortId> follow_path(const Fabric& fabric, const Routes& routes, Endpoints endpoints,
                                PathCode code = 0);

// A path that packets take on an idle fabric: where all take a detour, one drawn as theirs are.
std::vector<PortId> usual_path(const Fabric& fabric, const Routes& routes, Endpoints endpoints);

// One path without detours between two hosts' NICs, whatever PXN would do. Empty if there is none.
std::vector<PortId> shortest_path(const Fabric& fabric, const Routes& routes, HostId source,
                                  HostId destination);

// The path that crosses these switches in order, named as by Fabric::node_name. Those that offer
// no choice may be left out. "spine1/2" takes the third parallel link into spine1. Throws an
// InputError that says where the list leaves the routes.
PathCode path_through(const Fabric& fabric, const Routes& routes, Endpoints endpoints,
                      std::span<const std::string> switches);

// Throws a SettingError if `routes` draw detours, which a code cannot name.
void check_pinnable(const Routes& routes);

struct ScaleUpPorts {
  std::uint32_t out;
  std::uint32_t in;
};

// Those that traffic crosses on its way to the destination, or under PXN to another GPU's NIC.
std::optional<ScaleUpPorts> scale_up_ports_between(const Fabric& fabric, const Routes& routes,
                                                   HostId source, HostId destination);

}  // namespace fabricsim
