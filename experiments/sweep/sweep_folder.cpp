#include "experiments/sweep/sweep_folder.hpp"

#include <filesystem>
#include <set>

#include <fmt/core.h>

#include "experiments/results/hdf5_writer.hpp"
#include "sim/csv_file.hpp"
#include "sim/text.hpp"

namespace fabricsim {
namespace {

bool holds_all_results(const Table& table, const std::string& earlier_csv) {
  const std::vector<std::string>& fingerprints = column_of<std::string>(table, "fingerprint");
  std::set<std::string> held(fingerprints.begin(), fingerprints.end());
  held.emplace();  // of a point that did not run
  try {
    TextFile file(earlier_csv);
    for (CsvFile earlier(file, {"fingerprint"}); earlier.next_row();) {
      if (!held.contains(earlier.cell("fingerprint"))) return false;
    }
  } catch (const InputError&) {
    return false;  // somebody has changed it
  }
  return true;
}

void copy_whole(const OutputFile& from, const std::string& to) {
  OutputFile(to).replace(
      [&](const std::string& temporary) { std::filesystem::copy_file(from.path(), temporary); });
}

}  // namespace

SweepFolder::SweepFolder(const std::string& folder, const std::vector<std::string>& inputs)
    : stem_(folder + "/sweep"), csv_(stem_ + ".csv", inputs), hdf5_(stem_ + ".h5", inputs) {
  check_replaceable(hdf5_, "sweep");
}

std::string SweepFolder::spare_earlier(const Table& table) const {
  if (!csv_.has_contents() || holds_all_results(table, csv_.path())) return "";
  int number = 1;
  const auto spare = [&] { return fmt::format("{}.{}", stem_, number); };
  while (std::filesystem::exists(spare() + ".csv") || std::filesystem::exists(spare() + ".h5"))
    ++number;
  copy_whole(csv_, spare() + ".csv");
  if (hdf5_.has_contents()) copy_whole(hdf5_, spare() + ".h5");
  return spare();
}

void SweepFolder::write(const SweepResults& results, const Table& table,
                        const std::string& status) const {
  write_hdf5(hdf5_, "sweep", [&](Hdf5Writer& writer) {
    writer.attribute("/", "status", status);
    writer.attribute("/", "config", results.survey.first_config);
    writer.attribute("/", "parameters", joined(results.plan.keys(), ","));
    writer.table("/points", table);
  });
  csv_.write_text(csv_text(table));
}

}  // namespace fabricsim
