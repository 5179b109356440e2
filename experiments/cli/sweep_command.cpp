#include <filesystem>
#include <iostream>

#include <fmt/core.h>

#include "experiments/cli/command.hpp"
#include "experiments/cli/interruption.hpp"
#include "experiments/cli/progress_bar.hpp"
#include "experiments/sweep/dispatch.hpp"
#include "experiments/sweep/journal.hpp"
#include "experiments/sweep/sweep_folder.hpp"
#include "experiments/sweep/sweep_text.hpp"
#include "sim/engine/team.hpp"
#include "sim/model.hpp"
#include "sim/parallel.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {

class SweepCommand final : public Command {
 public:
  Usage usage() override {
    Usage usage{
        .operands = {{"file", &path_, "FILE", "The experiment, with a [sweep] table"}},
        .options = {{"output,o", &folder_, "DIR",
                     "The folder for sweep.csv and sweep.h5; by default results/NAME-HASH"},
                    {"jobs,j", &jobs_, "N", "Points to run at once; by default one for each core"},
                    {"traces", &traces_, "", "Also write each point's own HDF5 file"},
                    {"best", &figure_, "FIGURE",
                     "The column to rank by; by default completion_time_us"},
                    {"top", &top_, "N", "How many of the best to show; by default 10"}},
        .details =
            "Checks every point before any runs. Started again on the same folder, it runs "
            "only the points\nthat are missing or have changed. Under mpirun or srun, each "
            "rank runs one point at a time.",
        .examples = {
            "ecn.toml -o results/ecn --best busbw_GBps",
            "ring.toml --set 'sweep.job.0.size=[1MiB, 16MiB]' --set 'sweep.seed=[1, 2, 3]'"}};
    arguments_.add_to(usage);
    return usage;
  }

  Exit execute(const Catalog& catalog) override {
    const std::unique_ptr<Messenger> messenger = join_ranks();
    if (messenger && messenger->rank() > 0) return work(*messenger, catalog);
    std::optional<Dispatcher> dispatcher;
    if (messenger) {
      dispatcher.emplace(*messenger);
      if (jobs_ > 1)
        throw InputError("--jobs: under MPI each rank runs one point; start more ranks");
      jobs_ = 1;
    }

    const PointRunner runner(read_experiment_file(path_, arguments_.assignments), catalog);
    const Survey survey = check(runner);
    const Figure figure = chosen_figure(survey);
    warn(runner.plan(), survey);
    if (folder_.empty()) folder_ = default_output(path_, survey.digest);
    make_folder(traces_ ? folder_ + "/points" : folder_);
    const SweepFolder files(folder_, survey.input_files);
    Journal journal(folder_ + "/sweep.journal");

    const Interruption interruption;
    SweepResults results{runner.plan(), survey, figure, std::vector<Answer>(runner.plan().size())};
    run_missing(runner, journal, dispatcher, interruption, results);
    const Table table = results.table();
    const Exit exit = exit_status(results, table);
    if (const auto copies = files.spare_earlier(table); !copies.empty()) {
      std::cerr << fmt::format("note: the folder's earlier table is kept as {}\n",
                               joined(copies, " and "));
    }
    const char* const unfinished = exit == Exit::kInterrupted ? "interrupted" : "failed";
    files.write(results, table, exit == Exit::kDone ? "completed" : unfinished);
    print(results, table);
    return exit;
  }

 private:
  // Rank 0 reports whatever is wrong with the input, so the others read it only when given a point.
  Exit work(Messenger& messenger, const Catalog& catalog) const {
    const Interruption interruption;
    std::optional<PointRunner> runner;
    serve(messenger, [&](const PointTask& task) -> Answer {
      try {
        if (!runner) runner.emplace(read_experiment_file(path_, arguments_.assignments), catalog);
      } catch (const InputError& error) {
        return {Answer::Kind::kError,
                fmt::format("on rank {}: {}", messenger.rank(), error.what())};
      }
      return runner->run(task, [&] { return !interruption.requested(); });
    });
    return Exit::kDone;
  }

  int workers() const { return jobs_.value_or(usable_cores()); }

  Survey check(const PointRunner& runner) const {
    ProgressBar bar;
    return runner.check_all(workers(), [&](double done) { bar.show(done, "checking points"); });
  }

  void warn(const SweepPlan& plan, const Survey& survey) const {
    std::vector<Finding> findings;
    for (const auto& [kind, first] : survey.findings) {
      findings.emplace_back(first.second).message +=
          fmt::format(" (At {}.)", plan.describe(first.first));
    }
    warn_of(findings);
    if (!survey.notice.empty()) std::cerr << "note: " << survey.notice << '\n';
    if (survey.jobs.size() > 1 && figure_.empty()) {
      std::cerr << "note: points are ranked by when the last job ends; --best job.0.time_us ranks "
                   "by one job\n";
    }
  }

  Figure chosen_figure(const Survey& survey) const {
    std::vector<std::string> names;
    for (const Figure& figure : sweep_figures(survey)) {
      if (figure_.empty() || lower_case(figure.name) == lower_case(figure_)) return figure;
      names.push_back(figure.name);
    }
    throw InputError(
        fmt::format("--best: there is no figure '{}'; choose {}", figure_, one_of(names)));
  }

  static std::string trace_name(const std::string& key) { return "points/" + key + ".h5"; }

  // Fills in what the journal holds, and returns the rest.
  std::vector<PointTask> resume(const Journal& journal, SweepResults& results) const {
    std::vector<PointTask> tasks;
    for (std::size_t point = 0; point < results.plan.size(); ++point) {
      const std::string& key = results.survey.keys[point];
      const std::string trace = traces_ ? folder_ + "/" + trace_name(key) : "";
      const std::string* summary = journal.find(key);
      if (summary != nullptr && (!traces_ || std::filesystem::exists(trace))) {
        results.answers[point] = {Answer::Kind::kSimulated, *summary};
      } else {
        tasks.push_back({point, key, trace});
      }
    }
    if (tasks.size() < results.plan.size()) {
      std::cerr << fmt::format("Resuming: {} of {} points are done already\n",
                               results.plan.size() - tasks.size(), results.plan.size());
    }
    return tasks;
  }

  void run_missing(const PointRunner& runner, Journal& journal,
                   std::optional<Dispatcher>& dispatcher, const Interruption& interruption,
                   SweepResults& results) const {
    const std::vector<PointTask> tasks = resume(journal, results);
    ProgressBar bar;
    std::mutex mutex;
    std::size_t finished = 0;
    const auto keep_going = [&] {
      const std::scoped_lock lock(mutex);
      bar.show(static_cast<double>(finished) / static_cast<double>(tasks.size()),
               fmt::format("{} of {} points", finished, tasks.size()));
      return !interruption.requested();
    };
    const auto run = [&](const PointTask& task) { return runner.run(task, keep_going); };
    const auto take = [&](const PointTask& task, Answer answer) {
      const std::scoped_lock lock(mutex);
      if (answer.kind == Answer::Kind::kSimulated) journal.record(task.key, answer.text);
      results.answers[task.point] = std::move(answer);
      ++finished;
    };
    if (dispatcher) {
      dispatcher->run_all(tasks, run, take);
    } else {
      run_in_parallel(tasks.size(), workers(),
                      [&](std::size_t i) { take(tasks[i], run(tasks[i])); });
    }
    for (std::size_t point = 0; traces_ && point < results.plan.size(); ++point) {
      const bool written = results.answers[point].kind == Answer::Kind::kSimulated;
      results.traces.push_back(written ? trace_name(results.survey.keys[point]) : "");
    }
  }

  static Exit exit_status(const SweepResults& results, const Table& table) {
    const auto any = [&](Answer::Kind kind) {
      return std::ranges::count(results.answers, kind, &Answer::kind) > 0;
    };
    if (any(Answer::Kind::kInterrupted)) return Exit::kInterrupted;
    if (any(Answer::Kind::kError)) return Exit::kSystemError;
    const std::vector<std::string>& statuses = column_of<std::string>(table, "status");
    const bool completed = std::ranges::count(statuses, "completed") == std::ssize(statuses);
    return completed ? Exit::kDone : Exit::kUnfinished;
  }

  void print(const SweepResults& results, const Table& table) const {
    Ranking best = rank_settings(group_by_setting(results.plan), table, results.ranked_by);
    best.contenders.resize(std::min<std::size_t>(best.contenders.size(), top_.value_or(10)));
    if (arguments_.json) {
      std::cout << results.json(folder_, best);
    } else {
      std::cout << sweep_text(results.plan, table, best)
                << fmt::format("\nResults are in {}/sweep.csv and sweep.h5\n", folder_);
    }
    std::cout.flush();  // mpirun ends every rank once one has ended badly
  }

  ExperimentArguments arguments_;
  std::string path_;
  std::string folder_;
  std::string figure_;
  std::optional<int> jobs_;
  std::optional<int> top_;
  bool traces_ = false;
};

template std::unique_ptr<Command> create<Command, SweepCommand>();

}  // namespace fabricsim
