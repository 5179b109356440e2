#include "models/workloads/jobs/hpcc_flows.hpp"

#include "sim/text/quantity_text.hpp"
#include "sim/text/table_reader.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

enum HpccColumn : std::uint8_t { kSource, kDestination, kClass, kPort, kSize, kStart };

constexpr TableColumn kHpccColumns[] = {
    {"src source from src_id sender"}, {"dst destination to dst_id receiver"},
    {"class priority pg prio tc"},     {"port dport dst_port", TableColumn::kOptional},
    {"bytes size size_bytes length"},  {"seconds start start_time start_s time"}};

constexpr std::string_view kOlderDialect =
    "this looks like ns3-rdma's `src dst priority packets start stop`, whose flows end by the "
    "clock; write rows of `src dst class port bytes seconds`, and put that header above them if "
    "they are so already";

}  // namespace

// That model ignores what follows the counted rows, and its own samples rely on it.
std::vector<std::string> for_each_hpcc_flow(TextFile& file,
                                            const std::function<void(const HpccFlow&)>& visit) {
  TableReader rows(file, kHpccColumns,
                   {"src dst class port bytes seconds", "src dst class bytes seconds"});
  const std::int64_t count = rows.integer("the number of flows");
  bool all_could_stop = count > 0;
  for (std::int64_t number = 1; number <= count; ++number) {
    rows.next_row("flow", number, count);
    const std::string seconds = rows.cell(kStart);
    const std::string size = rows.cell(kSize);
    const std::int64_t port =
        rows.text(kPort).empty() ? -1 : file.to_integer(rows.cell(kPort), "the port");
    // Where HPCC has a size and a start, ns3-rdma has a start and a later stop.
    const std::optional<double> start = parse_number<double>(size);
    const bool could_stop =
        !rows.has_header() && port >= 0 && start && start < parse_number<double>(seconds);
    all_could_stop &= could_stop;
    if ((could_stop && (port > 65'535 || size.find('.') != size.npos)) ||
        (all_could_stop && number == count)) {
      throw file.error(kOlderDialect);
    }
    visit({file.to_integer(rows.cell(kSource), "the source"),
           file.to_integer(rows.cell(kDestination), "the destination"),
           file.to_integer(rows.cell(kClass), "the traffic class"), file.parsed(parse_bytes, size),
           file.parsed(parse_time, parse_number<double>(seconds) ? seconds + "s" : seconds)});
  }
  const bool lacks_ports = count > 0 && !rows.has_header() && rows.text(kPort).empty();
  std::vector<std::string> notes = rows.notes();
  if (lacks_ports) {
    notes.push_back(file_name(file.path()) +
                    ": its five columns are read as ConWeave's `src dst class bytes seconds`.");
  }
  return notes;
}

}  // namespace fabricsim
