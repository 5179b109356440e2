// The workload that AICB writes for SimAI: a policy with its settings, a count, and a row a layer.
#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include <fmt/core.h>

#include "models/workloads/traces/aicb.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

struct AicbHeader {
  bool is_micro = false;
  bool is_inference = false;
  std::int64_t tensor = 1;
  std::int64_t expert = 1;
  std::int64_t pipeline = 1;
  std::optional<std::int64_t> gpus;
  std::set<std::int64_t> checkpoints;
  std::set<std::int64_t> recomputing;  // rows whose backward pass first repeats the forward one
  std::int64_t unknown_keys = 0;

  explicit AicbHeader(TextFile& file) {
    std::vector<std::string_view> words = words_of(file.next_line().value_or(""), ":");
    std::erase(words, ":");
    const std::string policy = words.empty() ? "" : lower_case(words[0]);
    is_micro = policy == "micro";
    if (!is_micro && policy != "hybrid_transformer" &&
        policy != "hybrid_transformer_fwd_in_bckwd") {
      throw file.error(
          fmt::format("the policy must be HYBRID_TRANSFORMER_FWD_IN_BCKWD, "
                      "HYBRID_TRANSFORMER or MICRO, not '{:.40}'",
                      words.empty() ? "" : words[0]));
    }
    for (std::span<const std::string_view> rest = std::span(words).subspan(1); !rest.empty();) {
      read_setting(file, rest);
    }
  }

  void read_setting(const TextFile& file, std::span<const std::string_view>& rest) {
    const auto take = [&] {
      if (rest.empty()) throw file.error("the line ends before the last key's value");
      return std::exchange(rest, rest.subspan(1)).front();
    };
    const std::string key = lower_case(take());
    const auto count = [&](int least) { return file.to_integer(take(), key, least, kMostHosts); };
    if (key == "model_parallel_npu_group") {
      tensor = count(1);
    } else if (key == "ep") {
      expert = count(1);
    } else if (key == "pp") {
      pipeline = count(1);
    } else if (key == "mode") {
      is_inference = count(0) == 1;
    } else if (key == "all_gpus") {
      gpus = count(1);
    } else if (key == "checkpoints" || key == "checkpoint_initiates") {
      std::set<std::int64_t>& rows = key == "checkpoints" ? checkpoints : recomputing;
      for (std::int64_t left = count(0); left > 0; --left) rows.insert(count(0));
    } else {
      file.to_real(take(), key);
      if (key != "vpp" && key != "ga" && key != "pp_comm") ++unknown_keys;
    }
  }
};

class AicbTextReader {
 public:
  AicbTextReader(TextFile& file, RanksOffered offered)
      : file_(file), header_(file), out_(file.path(), header_.gpus, offered) {}

  Schedule read() {
    lay_out_groups();
    read_rows();
    if (header_.is_micro) {
      run_each_alone();
    } else {
      run_forward_and_back();
    }
    out_.trace.note("unknown keys of the header, ignored", header_.unknown_keys);
    if (header_.pipeline > 1) {
      out_.trace.note(
          "pipeline stages that each run the file, with no traffic or wait between them",
          header_.pipeline);
    }
    return std::move(out_.trace);
  }

 private:
  enum Pass : std::uint8_t { kForward, kInputGradient, kWeightGradient };

  struct Phase {
    Time compute;
    std::optional<Operation> operation;
    RankStride group{};
    AicbPart part = kDataPart;
    Bytes size;
  };

  struct Row {
    std::string name;
    std::array<Phase, 3> phases;
    Time update;
  };

  void lay_out_groups() {
    const std::int64_t ranks = out_.trace.ranks;
    const std::int64_t replica = header_.tensor * header_.pipeline;
    // In inference the experts lie on the tensor-parallel ranks, and in training beside them.
    experts_ = {header_.is_inference ? 1 : header_.tensor, header_.expert, true};
    const std::int64_t least =
        header_.pipeline * std::lcm(header_.tensor, experts_.stride * experts_.size);
    if (ranks % least != 0) {
      throw file_.error(fmt::format(
          "{} ranks do not divide into model_parallel_NPU_group {} x pp {} {} ep {}; set the job's "
          "ranks to a multiple of {}",
          ranks, header_.tensor, header_.pipeline, header_.is_inference ? "with" : "x",
          header_.expert, least));
    }
    data_ = ranks / replica;
  }

  void read_rows() {
    const std::int64_t count =
        file_.to_integer(file_.next_line().value_or(""), "the number of rows", 1, kMostTasks / 9);
    const std::int64_t count_line = file_.line();
    while (const auto line = file_.next_line()) {
      if (std::ssize(rows_) < count) {
        rows_.push_back(read_row(words_of(*line)));
      } else {
        out_.trace.note("lines after the counted rows, ignored");
      }
    }
    if (std::ssize(rows_) == count) return;
    throw error_at(
        file_.path(), count_line,
        fmt::format(
            "it declares {0} rows but has {1}; restore the rest, or change the count to {1}", count,
            rows_.size()));
  }

  Time nanoseconds(std::string_view text) const {
    const double time = file_.to_real(text, "a time in ns");
    if (time >= 0 && time <= kLongestTask / 1_ns) return (1_ns).scaled(time);
    throw file_.error(fmt::format("a time must be from 0 to 1e15 ns, not {:g}", time));
  }

  Row read_row(const std::vector<std::string_view>& fields) {
    if (fields.size() != 12) {
      throw file_.error(fmt::format(
          "a row has 12 fields (a name, -1, three of time, operation and size, and a time), not {}",
          fields.size()));
    }
    Row row{fmt::format("{:.40} on line {}", fields[0], file_.line()), {}, nanoseconds(fields[11])};
    for (const Pass pass : {kForward, kInputGradient, kWeightGradient}) {
      Phase& phase = row.phases[pass];
      phase.compute = nanoseconds(fields[2 + 3 * pass]);
      read_operation(fields[3 + 3 * pass], pass, phase);
      phase.size =
          Bytes(file_.to_integer(fields[4 + 3 * pass], "a size in bytes", 0, kLargestTask.count()));
    }
    return row;
  }

  void read_operation(std::string_view written, Pass pass, Phase& phase) {
    static const std::map<std::string, Operation> kByName{
        {"allreduce", Operation::kAllReduce},
        {"allgather", Operation::kAllGather},
        {"reducescatter", Operation::kReduceScatter},
        {"alltoall", Operation::kAllToAll},
        {"broadcast", Operation::kBroadcast}};
    const std::string word = lower_case(written);
    if (word == "none") return;
    const std::string name = word.substr(0, word.find('_'));
    const std::string suffix = word.substr(name.size());
    if (!kByName.contains(name) || !(suffix.empty() || suffix == "_ep" || suffix == "_dp_ep")) {
      throw file_.error(
          fmt::format("an operation is NONE, or ALLREDUCE, ALLGATHER, REDUCESCATTER, ALLTOALL or "
                      "BROADCAST with or without _EP or _DP_EP; not '{:.40}'",
                      written));
    }
    phase.operation = kByName.at(name);
    if (name == "broadcast")
      out_.trace.note("broadcasts, which SimAI skips, run from a group's first rank");
    if (suffix == "_ep") {
      phase.group = experts_;
      phase.part = kExpertPart;
    } else if (suffix == "_dp_ep") {
      const std::int64_t apart = experts_.stride * experts_.size;
      phase.group = {apart, data_ * header_.tensor / apart};
    } else if (pass == kWeightGradient) {
      phase.group = {header_.tensor, data_};
    } else {
      phase.group = {1, header_.tensor};
      phase.part = kTensorPart;
    }
  }

  void run(const Row& row, Pass pass, bool blocks) {
    const Phase& phase = row.phases[pass];
    last_ = out_.add({.duration = phase.compute, .name = row.name}, last_);
    if (!phase.operation) return;
    const auto collective = out_.add_collective(
        {.operation = *phase.operation, .part = phase.part, .size = phase.size, .name = row.name},
        phase.group, last_);
    if (!collective) return;
    const TaskId update = out_.add({.duration = row.update, .name = row.name}, collective);
    if (blocks) last_ = update;
  }

  void run_each_alone() {
    for (const Row& row : rows_) {
      run(row, kWeightGradient, true);
      if (row.phases[kForward].operation || row.phases[kInputGradient].operation) {
        out_.trace.note("rows with collectives outside the columns that MICRO uses, ignored there");
      }
    }
  }

  void run_forward_and_back() {
    for (const std::int64_t row : header_.recomputing) {
      if (row < std::ssize(rows_) && !header_.checkpoints.empty() &&
          *header_.checkpoints.begin() <= row) {
        continue;
      }
      throw out_.trace.error(fmt::format(
          "checkpoint_initiates lists row {}, which is absent or has no checkpoint above it", row));
    }
    for (const Row& row : rows_) run(row, kForward, true);
    for (std::int64_t row = std::ssize(rows_) - 1; row >= 0; --row) {
      if (header_.recomputing.contains(row)) {
        const std::int64_t checkpoint = *std::prev(header_.checkpoints.upper_bound(row));
        for (std::int64_t again = checkpoint; again < row; ++again)
          run(rows_[again], kForward, true);
      }
      run(rows_[row], kInputGradient, true);
      run(rows_[row], kWeightGradient, false);
    }
  }

  TextFile& file_;
  AicbHeader header_;
  AicbTrace out_;
  std::int64_t data_ = 1;  // the degree of data parallelism
  RankStride experts_{};
  std::vector<Row> rows_;
  std::optional<TaskId> last_;
};

}  // namespace

Schedule read_aicb_text(TextFile& file, RanksOffered offered) {
  return AicbTextReader(file, offered).read();
}

}  // namespace fabricsim
