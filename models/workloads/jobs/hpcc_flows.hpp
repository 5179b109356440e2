// The flow file of HPCC's ns-3 model: a count, then rows of `src dst class port bytes seconds`.
// ConWeave's has no port.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sim/text/text_file.hpp"
#include "sim/units.hpp"

namespace fabricsim {

struct HpccFlow {
  std::int64_t source;
  std::int64_t destination;
  std::int64_t traffic_class;
  Bytes size;
  Time start;
};

// During each visit the file is on that flow's line. Returns notes of what it ignored.
std::vector<std::string> for_each_hpcc_flow(TextFile& file,
                                            const std::function<void(const HpccFlow&)>& visit);

}  // namespace fabricsim
