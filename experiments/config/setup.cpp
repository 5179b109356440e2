#include "experiments/config/setup.hpp"

#include "topologies/graph.hpp"

namespace fabricsim {

Setup::Setup(Settings settings, const Catalog& catalog) : config_(std::move(settings), catalog) {
  config_.located([&] {
    const Graph graph = config_.fabric.build_graph();
    add_notes(graph.notes, std::nullopt);
    fabric_ = flatten(graph);
  });
  routes_ = config_.located([&] { return config_.fabric.build_routes(fabric_); });
  config_.prepare_jobs(fabric_, *routes_);
  for (std::uint32_t job = 0; job < config_.jobs.size(); ++job)
    add_notes(config_.jobs[job]->notes(), job);
}

void Setup::add_notes(const std::vector<std::string>& notes, std::optional<std::uint32_t> job) {
  for (const std::string& note : notes) notes_.push_back({"import", note, Severity::kNote, job});
}

std::vector<const PlacedJob*> Setup::placed_jobs() const {
  std::vector<const PlacedJob*> jobs;
  jobs.reserve(config_.jobs.size());
  for (const auto& job : config_.jobs) jobs.push_back(job.get());
  return jobs;
}

void Setup::require_jobs() const {
  if (!config_.jobs.empty()) return;
  throw config_.settings.locate(SettingError(
      "job", "missing; add a [[job]] table, such as kind = \"permutation\" with size = \"1MiB\""));
}

}  // namespace fabricsim
