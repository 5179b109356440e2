#include "models/workloads/jobs/flow_readers.hpp"

#include <set>

#include <fmt/core.h>

#include "models/workloads/jobs/hpcc_flows.hpp"
#include "sim/text/csv_file.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

ListedFlow checked_flow(const TextFile& file, const ListedFlow& flow) {
  constexpr Time kLatestStart = 1'000'000_s;
  if (flow.source == flow.destination) {
    throw file.error("this flow goes from a host to itself; remove it");
  }
  if (flow.size > FlowList::kLargestFlow || flow.start > kLatestStart) {
    throw file.error(fmt::format("a flow is at most {}, and starts within {}",
                                 exact_text(FlowList::kLargestFlow), exact_text(kLatestStart)));
  }
  return flow;
}

}  // namespace

ReadFlows read_csv_flows(TextFile& file, const RankOf& rank_of) {
  CsvFile csv(file, {"src", "dst", "size"}, {"start"});
  ReadFlows read;
  if (!csv.ignored().empty()) {
    read.notes.push_back(fmt::format("{}: columns ignored: {}.", file_name(file.path()),
                                     joined(csv.ignored(), ", ")));
  }
  while (csv.next_row()) {
    const RankId source = rank_of(file.to_integer(csv.cell("src"), "src"));
    const RankId destination = rank_of(file.to_integer(csv.cell("dst"), "dst"));
    const Bytes size = file.parsed(parse_bytes, csv.cell("size"));
    const std::string start = csv.cell("start");
    const bool at_once = start.find_first_not_of("0.") == std::string::npos;
    read.flows.push_back(checked_flow(
        file, {source, destination, size, at_once ? Time() : file.parsed(parse_time, start)}));
  }
  return read;
}

ReadFlows read_hpcc_flows(TextFile& file, const RankOf& rank_of, std::optional<int> only_class) {
  ReadFlows read;
  std::set<std::int64_t> classes;
  read.notes = for_each_hpcc_flow(file, [&](const HpccFlow& flow) {
    if (only_class && flow.traffic_class != *only_class) return;
    classes.insert(flow.traffic_class);
    read.flows.push_back(checked_flow(
        file, {rank_of(flow.source), rank_of(flow.destination), flow.size, flow.start}));
  });
  if (classes.size() > 1) {
    read.notes.push_back(
        fmt::format("{}: its {} traffic classes share the job's one class; to part them, give "
                    "each a job with only_class and class.",
                    file_name(file.path()), classes.size()));
  }
  return read;
}

}  // namespace fabricsim
