#include <chrono>
#include <iostream>

#include <fmt/core.h>

#include "experiments/cli/command.hpp"
#include "experiments/cli/interruption.hpp"
#include "experiments/cli/progress_bar.hpp"
#include "experiments/results/hdf5_writer.hpp"
#include "experiments/results/run_file.hpp"
#include "experiments/results/summary_json.hpp"
#include "experiments/results/summary_text.hpp"
#include "experiments/run/experiment.hpp"
#include "sim/model.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {

class RunCommand final : public Command {
 public:
  Usage usage() override {
    Usage usage{
        .operands = {{"file", &path_, "FILE", "The experiment, in TOML"}},
        .options = {{"output,o", &output_, "OUT.h5",
                     "Where to write the results; by default results/NAME-HASH.h5"},
                    {"no-output", &no_output_, "", "Write no file"},
                    {"threads", &threads_, "N",
                     "By default chosen from the fabric's size and the cores. The result is "
                     "the same for any number"},
                    {"zoom", &zoom_, "N",
                     "Simulate only the N-th costliest episode of a flow run, packet by packet"}},
        .details =
            "Prints each job's time beside its α-β time, and why they differ. After Ctrl-C "
            "the results so\nfar are still written.",
        .examples = {"ring.toml", "ring.toml --set job.0.size=4MiB --set ecn.kmin=100KB --json"}};
    arguments_.add_to(usage);
    return usage;
  }

  Exit execute(const Catalog& catalog) override {
    if (no_output_ && !output_.empty()) throw InputError("give either --output or --no-output");
    const auto started = std::chrono::steady_clock::now();
    const Experiment experiment(arguments_.read(path_), catalog);
    experiment.require_jobs();
    std::optional<OutputFile> file;
    if (!no_output_) file = output_file(experiment.config());
    if (file) check_replaceable(*file, "run");

    if (const EngineChoice& choice = experiment.engine_choice(); choice.is_long() && !zoom_)
      std::cerr << "note: " << choice.text() << '\n';

    std::optional<Interruption> interruption;
    const Result result = simulate(experiment, interruption);
    try {
      if (file) save(*file, experiment, result);
    } catch (const std::exception&) {
      print(experiment, result, "", started);
      throw;
    }
    print(experiment, result, file ? file->path() : "", started);
    if (!result.completed()) {
      std::cerr << fmt::format("fabricsim: the workload did not finish: {}\n",
                               to_text(result.outcome.status));
    }
    if (result.interrupted) return Exit::kInterrupted;
    return result.completed() ? Exit::kDone : Exit::kUnfinished;
  }

 private:
  OutputFile output_file(const Config& config) const {
    if (!output_.empty()) return OutputFile(output_, config.input_files());
    make_folder("results");
    return OutputFile(default_output(path_, config.digest()) +
                      (zoom_ ? fmt::format("-zoom{}.h5", *zoom_) : ".h5"));
  }

  // Until the first report of progress there is nothing to save, so a signal ends the program.
  Result simulate(const Experiment& experiment, std::optional<Interruption>& interruption) const {
    ProgressBar bar;
    const auto keep_going = [&](const Progress& progress) {
      if (!interruption) interruption.emplace();
      // How much of the payload a zoom holds is not known.
      bar.show(zoom_ ? 0 : progress.acknowledged / std::max(experiment.traffic().payload, 1_B),
               readable(progress.now) + " simulated");
      return !interruption->requested();
    };
    const RunOptions options{.threads = threads_, .keep_going = keep_going};
    return zoom_ ? experiment.zoom(*zoom_, options) : experiment.run(options);
  }

  // An unfinished run spares a finished one, and an interrupted run spares any.
  static void save(OutputFile& file, const Experiment& experiment, const Result& result) {
    const Status status = result.outcome.status;
    if (status == Status::kInterrupted ||
        (!result.completed() && earlier_attribute(file, "status") == to_text(Status::kCompleted))) {
      file = file.sparing_earlier(to_text(status));
    }
    write_run_file(file, experiment, result);
  }

  void print(const Experiment& experiment, const Result& result, const std::string& output,
             std::chrono::steady_clock::time_point started) const {
    if (arguments_.json) {
      std::cout << summary_json(experiment.fabric(), result, output);
      return;
    }
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - started;
    std::cout << summary_text(experiment.fabric(), result)
              << fmt::format("\nTook {:.2f} s on {}. Fingerprint {}.\n", took.count(),
                             counted(result.outcome.threads, "thread"), result.fingerprint)
              << (output.empty() ? "" : fmt::format("Results are in {}\n", output));
  }

  ExperimentArguments arguments_;
  std::string path_;
  std::string output_;
  bool no_output_ = false;
  std::optional<int> threads_;
  std::optional<int> zoom_;
};

template std::unique_ptr<Command> create<Command, RunCommand>();

}  // namespace fabricsim
