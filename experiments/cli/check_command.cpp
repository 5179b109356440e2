#include <iostream>

#include <nlohmann/json.hpp>

#include "experiments/cli/command.hpp"
#include "experiments/results/summary_json.hpp"
#include "experiments/results/summary_text.hpp"
#include "experiments/run/experiment.hpp"
#include "sim/model.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {

class CheckCommand final : public Command {
 public:
  Usage usage() override {
    Usage usage{.operands = {{"file", &path_, "FILE", "The experiment, in TOML; it needs no job"}},
                .details =
                    "Looks for too little headroom, PFC that fires before ECN, oversubscription "
                    "beyond 4:1, and\nroutes that can deadlock: those of the jobs or, without "
                    "any, those between all hosts. Says which\nengine will run, and about how long "
                    "packets take.",
                .examples = {"fabric.toml --set switch.buffer=16MiB"}};
    arguments_.add_to(usage);
    return usage;
  }

  Exit execute(const Catalog& catalog) override {
    const Experiment experiment(arguments_.read(path_), catalog);
    const std::vector<Finding>& findings = experiment.findings();
    const EngineChoice& choice = experiment.engine_choice();
    if (arguments_.json) {
      Json json{
          {"engine", to_text(choice.engine)},
          {"packet_seconds", choice.packet_seconds},
          {"needs_packets", choice.needs_packets.empty() ? Json() : Json(choice.needs_packets)}};
      json.update(findings_json(experiment.fabric(), findings, experiment.traffic().buffer_cycle));
      std::cout << json_text(json);
    } else {
      std::cout << path_ << ": " << counted(std::ssize(findings), "finding") << '\n'
                << findings_text(findings);
      if (!experiment.config().jobs.empty()) std::cout << choice.text() << '\n';
    }
    return Exit::kDone;
  }

 private:
  ExperimentArguments arguments_;
  std::string path_;
};

template std::unique_ptr<Command> create<Command, CheckCommand>();

}  // namespace fabricsim
