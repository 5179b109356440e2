// An experiment's settings, read into the models that they name. Nothing is built yet.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "experiments/config/catalog.hpp"
#include "models/cluster/cluster_settings.hpp"
#include "topologies/fabric_settings.hpp"

namespace fabricsim {

enum class Engine : std::uint8_t { kAuto, kPacket, kFlow };

// "auto", "packet", "flow"
std::string to_text(Engine engine);

struct Models {
  FabricSettings fabric;
  ClusterSettings cluster;
  std::vector<std::unique_ptr<Job>> jobs;  // there may be none
  bool slowdown = false;
  Engine engine = Engine::kAuto;
  std::optional<std::int64_t> pricing_budget;

  void declare(Settings& settings, const Catalog& catalog);
};

struct Config : Models {
  Settings settings;

  // Throws an InputError for a key that is unknown, missing or out of range.
  explicit Config(Settings given, const Catalog& catalog = {});

  // Calls `step`, and puts the file and line in front of a SettingError from it.
  template <class Step>
  auto located(Step step) const {
    try {
      return step();
    } catch (const SettingError& error) {
      throw settings.locate(error);
    }
  }

  // `built` and `routes` must outlive the jobs' use.
  void prepare_jobs(const Fabric& built, const Routes& routes);

  // Puts the engine that will run in the place of "auto", in the resolved config too.
  void settle_engine(Engine chosen);

  // The experiment file, and the files that it names.
  std::vector<std::string> input_files() const;

  // Of the resolved config and the contents of the files that it names.
  std::uint64_t digest() const;
};

}  // namespace fabricsim
