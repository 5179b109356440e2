#include "models/workloads/jobs/hpcc_flows.hpp"

#include "sim/text/counted_file.hpp"
#include "sim/text/quantity_text.hpp"

namespace fabricsim {
namespace {

enum HpccColumn : std::uint8_t { kSource, kDestination, kClass, kPort, kSize, kStart };

constexpr std::string_view kHpccColumns[] = {
    "src source from src_id sender", "dst destination to dst_id receiver",
    "class priority pg prio",        "port dport dst_port",
    "bytes size size_bytes",         "seconds start start_time start_s"};

}  // namespace

// That model ignores what follows the counted rows, and its own samples rely on it.
std::vector<std::string> for_each_hpcc_flow(TextFile& file,
                                            const std::function<void(const HpccFlow&)>& visit) {
  CountedFile rows(file, {kHpccColumns, std::size(kHpccColumns)});
  const std::int64_t count = rows.integer("the number of flows");
  for (std::int64_t number = 1; number <= count; ++number) {
    rows.next_row("flow", number, count);
    const std::string seconds = rows.cell(kStart);
    file.to_integer(rows.cell(kPort), "the port");
    visit({file.to_integer(rows.cell(kSource), "the source"),
           file.to_integer(rows.cell(kDestination), "the destination"),
           file.to_integer(rows.cell(kClass), "the traffic class"),
           file.parsed(parse_bytes, rows.cell(kSize)),
           file.parsed(parse_time, parse_number<double>(seconds) ? seconds + "s" : seconds)});
  }
  return rows.notes_on_rest();
}

}  // namespace fabricsim
