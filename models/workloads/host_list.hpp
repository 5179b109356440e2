#pragma once

#include <vector>

#include "sim/parameters/value.hpp"

namespace fabricsim {

// Hosts as a user lists them: [0, 8], "0-63", "0-7,16" or ["0-7", 16].
struct HostList {
  std::vector<int> hosts;

  bool operator==(const HostList&) const = default;
};

template <>
struct ValueType<HostList> {
  static std::string name() { return "list of hosts and ranges"; }

  static HostList read(const Value& value);

  static Value write(const HostList& list) {
    return ValueType<std::vector<int>>::write(list.hosts);
  }
};

}  // namespace fabricsim
