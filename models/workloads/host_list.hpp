#pragma once

#include <vector>

#include "sim/parameters/value.hpp"
#include "topologies/fabric.hpp"

namespace fabricsim {

// Hosts as a user lists them: [0, 8], "0-63", ["0-7", 16] or ["gpu-a", "host4-host7"].
struct HostList {
  Value::List entries;  // a host's place in the fabric, or a name or a range of names

  // Throws an InputError for a host that the fabric lacks, or one that is listed twice.
  std::vector<HostId> on(const Fabric& fabric) const;

  bool operator==(const HostList&) const = default;
};

template <>
struct ValueType<HostList> {
  static std::string name() { return "list of hosts and ranges"; }

  static HostList read(const Value& value);

  static Value write(const HostList& list) { return {list.entries}; }
};

}  // namespace fabricsim
