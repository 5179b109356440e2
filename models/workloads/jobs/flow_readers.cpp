#include "models/workloads/jobs/flow_readers.hpp"

#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include "models/workloads/jobs/hpcc_flows.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/table_reader.hpp"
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

ReadFlows read_csv_flows(TextFile& file, const RankOf& rank_of, std::span<const Node> hosts) {
  enum Column : std::uint8_t { kFrom, kTo, kBytes, kWhen };

  static constexpr TableColumn kColumns[] = {
      {"src"}, {"dst"}, {"size"}, {"start", TableColumn::kDefaulted}};
  TableReader csv(file, kColumns);
  std::unordered_map<std::string_view, std::int64_t> numbers;
  for (const Node& host : hosts) {
    if (!host.label.empty()) numbers.emplace(host.label, host.number);
  }
  const auto rank_in = [&](Column column, std::string_view what) {
    const auto named = numbers.find(csv.text(column));
    return rank_of(named != numbers.end() ? named->second
                                          : file.to_integer(csv.cell(column), what));
  };
  ReadFlows read;
  while (csv.next_row()) {
    const RankId source = rank_in(kFrom, "src");
    const RankId destination = rank_in(kTo, "dst");
    const Bytes size = file.parsed(parse_bytes, csv.cell(kBytes));
    const std::string start = csv.cell(kWhen);
    const bool at_once = start.find_first_not_of("0.") == std::string::npos;
    read.flows.push_back(checked_flow(
        file, {source, destination, size, at_once ? Time() : file.parsed(parse_time, start)}));
  }
  read.notes = csv.notes();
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
