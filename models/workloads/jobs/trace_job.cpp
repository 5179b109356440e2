// A workload from another tool's file.
#include <algorithm>

#include <fmt/core.h>

#include "models/workloads/traces/trace_format.hpp"
#include "models/workloads/traces/trace_plan.hpp"
#include "sim/model.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {

class TraceJob final : public Job {
 public:
  std::unique_ptr<RankProgram> program(RankId rank) const override {
    return plan_->program(rank, start());
  }

  void for_each_flow(const std::function<void(const FlowDemand&)>& visit) const override {
    plan_->for_each_flow(visit);
  }

  std::string description() const override {
    return fmt::format("{}{} on {}", file_name(path_), plan_->trace().detail,
                       counted(ranks(), "rank"));
  }

  Estimate estimate() const override { return plan_->estimate(); }

  HostCosts host_costs() const override { return plan_->collectives().host_costs(); }

  std::vector<std::string> notes() const override { return plan_->trace().notes(); }

  std::vector<std::string> companion_files() const override { return format_->companions(path_); }

 private:
  void declare_own(const Parameters& parameters) override {
    format_ =
        parameters.choose_model("format", built_in_trace_formats(), "", "The file's format").second;
    parameters.add_file("path", path_, "The trace; for Chakra, any rank's file or their prefix",
                        true, format_->endings());
    algorithm_ = parameters
                     .idle_if("it can do no collective of this trace",
                              [this] { return !plan_->collectives().uses(algorithm_); })
                     .choose_text("algorithm", algorithm_choices(), "auto",
                                  "For the collectives that it can do; the others stay on auto");
    protocol_ = parameters
                    .idle_if("the trace has no collectives",
                             [this] { return plan_->collectives().empty(); })
                    .choose_text("protocol", protocol_choices(), "auto",
                                 "NCCL's protocol, for every collective");
    parameters.add("compute_scale", compute_scale_,
                   "Multiplies the time of every computation; 0 leaves only the communication",
                   {0.0, 1000.0});
    ranks_chosen_ = parameters.is_set("ranks") || parameters.is_set("hosts");
  }

  std::optional<std::uint32_t> ranks_needed() const override {
    if (ranks_chosen_) return std::nullopt;
    if (!unplanned_) unplanned_ = format_->read(path_, {platform().fabric->hosts, false});
    return unplanned_->ranks;
  }

  // A trace was laid out for whole servers, with its tensor groups inside them.
  std::uint32_t ranks_together() const override { return platform().fabric->gpus_per_server; }

  void plan(RandomStream /*random*/) override {
    Trace trace = unplanned_ ? std::move(*unplanned_) : format_->read(path_, {ranks(), true});
    unplanned_.reset();
    check_ranks(trace);
    for (RankTrace& rank : trace.by_rank) {
      for (TraceOp& op : rank.ops) op.duration = to_time(in_seconds(op.duration) * compute_scale_);
    }
    plan_ = std::make_unique<TracePlan>(
        std::move(trace), TraceSetting{platform(), hosts(), given_costs(), algorithm_, protocol_});
  }

  void check_ranks(const Trace& trace) const {
    if (trace.ranks == ranks()) return;
    const std::string name = file_name(path_);
    if (ranks_chosen_) {
      throw SettingError(key(hosts_are_listed() ? "hosts" : "ranks"),
                         fmt::format("gives {} ranks, but {} has {}", ranks(), name, trace.ranks));
    }
    throw SettingError(key("path"),
                       fmt::format("{} has {} ranks, but the fabric has only {} hosts; enlarge it",
                                   name, trace.ranks, ranks()));
  }

  std::string path_;
  std::unique_ptr<TraceFormat> format_;
  std::string algorithm_;
  std::string protocol_;
  double compute_scale_ = 1;
  bool ranks_chosen_ = false;
  mutable std::optional<Trace> unplanned_;  // read early, to count its ranks
  std::unique_ptr<const TracePlan> plan_;
};

template std::unique_ptr<Job> create<Job, TraceJob>();

}  // namespace fabricsim
