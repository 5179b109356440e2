// Files that list flows with their start times.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/workloads/jobs/flow_list.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {

struct ReadFlows {
  std::vector<ListedFlow> flows;
  std::vector<std::string> notes;  // on what was ignored
};

// The rank on the host that a file gives this number. Throws an InputError if there is none.
using RankOf = std::function<RankId(std::int64_t number)>;

// The file may also give one of `hosts` by the name that it has in a topology file.
ReadFlows read_csv_flows(TextFile& file, const RankOf& rank_of, std::span<const Node> hosts);
ReadFlows read_hpcc_flows(TextFile& file, const RankOf& rank_of, std::optional<int> only_class);

}  // namespace fabricsim
