#include <iostream>

#include <fmt/core.h>

#include "experiments/cli/command.hpp"
#include "experiments/import/importer.hpp"
#include "sim/model.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {

class ImportCommand final : public Command {
 public:
  Usage usage() override {
    return {
        .operands = {{"simulator", &simulator_, "SIMULATOR", "ns3, for HPCC's model and its forks"},
                     {"config", &request_.config, "CONFIG", "Its configuration file"}},
        .options = {{"topology", &request_.topology, "FILE",
                     "The topology, in place of the config's; a SimAI config names none"},
                    {"flows", &request_.flows, "FILE", "The flows, in place of the config's"}},
        .details =
            "Prints the experiment, with absolute paths. Each key that has no effect here is "
            "reported on\nstandard error.",
        .examples = {"ns3 mix/config.txt > experiment.toml",
                     "ns3 SimAI.conf --topology Spectrum-X_128g_8gps_100Gbps_A100"}};
  }

  Exit execute(const Catalog& catalog) override {
    const Imported imported = importer()->convert(request_, catalog);
    for (const std::string& note : imported.notes) std::cerr << "note: " << note << '\n';
    std::cout << imported.experiment;
    return Exit::kDone;
  }

 private:
  std::unique_ptr<Importer> importer() const {
    for (const auto& known : built_in_importers()) {
      if (known.name == simulator_) return known.create();
    }
    throw InputError(fmt::format("cannot import from '{}'; choose {}", simulator_,
                                 one_of(names_of(built_in_importers()))));
  }

  std::string simulator_;
  ImportRequest request_;
};

template std::unique_ptr<Command> create<Command, ImportCommand>();

}  // namespace fabricsim
