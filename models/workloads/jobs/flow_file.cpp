// Flows from a CSV file, HPCC's flow file or htsim's connection matrix.
#include <set>

#include <fmt/core.h>

#include "models/workloads/jobs/flow_list.hpp"
#include "models/workloads/jobs/hpcc_flows.hpp"
#include "models/workloads/traces/htsim_matrix.hpp"
#include "models/workloads/traces/trace_plan.hpp"
#include "sim/csv_file.hpp"
#include "sim/model.hpp"
#include "sim/quantity_text.hpp"
#include "sim/text.hpp"

namespace fabricsim {

// A connection matrix's flows may wait for each other, so it runs as a trace.
class FlowFile final : public FlowList {
 public:
  std::string description() const override {
    const std::int64_t count = matrix_ ? matrix_flows_ : std::ssize(flows());
    return counted(count, "flow") + " from " + file_name(path_);
  }

  Time start() const override { return matrix_ ? matrix_start_ : FlowList::start(); }

  std::unique_ptr<RankProgram> program(RankId rank) const override {
    return matrix_ ? matrix_->program(rank, start()) : FlowList::program(rank);
  }

  void for_each_flow(const std::function<void(const FlowDemand&)>& visit) const override {
    matrix_ ? matrix_->for_each_flow(visit) : FlowList::for_each_flow(visit);
  }

  Estimate estimate() const override {
    return matrix_ ? matrix_->estimate() : FlowList::estimate();
  }

  std::vector<std::string> notes() const override {
    return matrix_ ? matrix_->trace().notes() : notes_;
  }

 private:
  enum class Format : std::uint8_t { kCsv, kHpcc, kHtsim };

  static constexpr Time kLatestStart = 1'000'000_s;

  void declare_own(const Parameters& parameters) override {
    parameters.add_file("path", path_, "The list of flows");
    parameters.choose("format", format_,
                      {{"csv", Format::kCsv}, {"hpcc", Format::kHpcc}, {"htsim", Format::kHtsim}},
                      "csv has the columns src, dst, size and optionally start");
    if (format_ == Format::kHpcc) {
      parameters.add("only_class", only_class_,
                     "Take only the flows that the file puts in this class; by default, all",
                     {0, 7});
    }
    if (format_ == Format::kHtsim) {
      parameters.choose("start_unit", start_unit_,
                        {{"none", std::nullopt}, {"ps", 1_ps}, {"ns", 1_ns}, {"us", 1_us}},
                        "Of the file's start times; needed unless all are 0");
    }
  }

  void plan(RandomStream random) override {
    if (format_ != Format::kHtsim) return FlowList::plan(random);
    HtsimMatrix matrix = read_htsim_matrix(path_, ranks(), start_unit_);
    matrix_flows_ = matrix.flows;
    matrix_start_ = Job::start() + matrix.first_start;  // NOLINT(bugprone-parent-virtual-call)
    matrix_ = std::make_unique<TracePlan>(std::move(matrix.trace),
                                          TraceSetting{platform(), hosts(), given_costs()});
  }

  std::vector<ListedFlow> list_flows(RandomStream& /*random*/) const override {
    TextFile file(path_);
    std::vector<ListedFlow> flows = format_ == Format::kCsv ? read_csv(file) : read_hpcc(file);
    if (flows.empty()) throw file.error("there are no flows; add one");
    return flows;
  }

  std::vector<ListedFlow> read_csv(TextFile& file) const {
    CsvFile csv(file, {"src", "dst", "size"}, {"start"});
    if (!csv.ignored().empty())
      notes_.push_back(
          fmt::format("{}: columns ignored: {}.", file_name(path_), joined(csv.ignored(), ", ")));
    std::vector<ListedFlow> flows;
    while (csv.next_row()) {
      const RankId source = rank_numbered(file, file.to_integer(csv.cell("src"), "src"));
      const RankId destination = rank_numbered(file, file.to_integer(csv.cell("dst"), "dst"));
      const Bytes size = file.parsed(parse_bytes, csv.cell("size"));
      const std::string start = csv.cell("start");
      const bool at_once = start.find_first_not_of("0.") == std::string::npos;
      flows.push_back(checked(
          file, {source, destination, size, at_once ? Time() : file.parsed(parse_time, start)}));
    }
    return flows;
  }

  std::vector<ListedFlow> read_hpcc(TextFile& file) const {
    std::vector<ListedFlow> flows;
    std::set<std::int64_t> classes;
    notes_ = for_each_hpcc_flow(file, [&](const HpccFlow& flow) {
      if (only_class_ && flow.traffic_class != *only_class_) return;
      classes.insert(flow.traffic_class);
      flows.push_back(
          checked(file, {rank_numbered(file, flow.source), rank_numbered(file, flow.destination),
                         flow.size, flow.start}));
    });
    if (classes.size() > 1) {
      notes_.push_back(
          fmt::format("{}: its {} traffic classes share the job's one class; to part them, give "
                      "each a job with only_class and class.",
                      file_name(path_), classes.size()));
    }
    return flows;
  }

  // A file numbers hosts as its topology does, unless the job lists its own.
  RankId rank_numbered(const TextFile& file, std::int64_t number) const {
    const std::int64_t rank =
        hosts_are_listed() ? number : platform().fabric->host_numbered(number).value_or(ranks());
    if (rank >= ranks()) {
      throw file.error(
          fmt::format("{} is not one of the job's {} hosts, which count from 0", number, ranks()));
    }
    return static_cast<RankId>(rank);
  }

  static ListedFlow checked(const TextFile& file, const ListedFlow& flow) {
    if (flow.source == flow.destination) {
      throw file.error("this flow goes from a host to itself; remove it");
    }
    if (flow.size > kLargestFlow || flow.start > kLatestStart) {
      throw file.error(fmt::format("a flow is at most {}, and starts within {}",
                                   exact_text(kLargestFlow), exact_text(kLatestStart)));
    }
    return flow;
  }

  std::string path_;
  mutable std::vector<std::string> notes_;  // left by reading the file
  std::optional<int> only_class_;
  Format format_ = Format::kCsv;
  std::optional<Time> start_unit_;
  std::unique_ptr<const TracePlan> matrix_;
  std::int64_t matrix_flows_ = 0;
  Time matrix_start_;
};

template std::unique_ptr<Job> create<Job, FlowFile>();

}  // namespace fabricsim
