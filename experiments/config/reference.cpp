#include "experiments/config/reference.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "experiments/config/parameter_list.hpp"

namespace fabricsim {
namespace {

constexpr std::string_view kIntroduction = R"(# Experiment files

An experiment is a TOML file with a `[topology]` and at least one `[[job]]`. All else has a default
that suits a well-run lossless cluster. This page is the output of `fabricsim reference`.

- A quantity is text with its unit: `"400Gbps"`, `"50GB/s"`, `"1us"`, `"4MiB"`. KB is 1000 bytes and
  KiB 1024. Only a size may be a bare integer.
- A path is relative to the file that names it.
- A key that is unknown, or that belongs to a model that is not chosen, is an error. One that these
  jobs happen not to use is a [finding](findings.md).
- `--set` and [`[sweep]`](sweeps.md) name a key with dots: `ecn.kmin`, `job.0.size`.
)";

std::string table_of(const ListedParameter& entry) {
  const std::string& key = entry.declaration.key;
  return key.find('.') == std::string::npos ? "" : key.substr(0, key.find('.'));
}

std::string entry_row(const ListedParameter& entry) {
  const Declaration& declaration = entry.declaration;
  std::string fallback = declaration.required ? "required" : "";
  if (declaration.default_value) fallback = "`" + to_text(*declaration.default_value) + "`";
  if (!entry.default_follows.empty())
    fallback += fmt::format(" (follows `{}`)", entry.default_follows);
  std::string values = declaration.range;
  if (declaration.choices.empty())
    values = declaration.type + (values.empty() ? "" : ", ") + values;
  std::string name = without_index(declaration.key);
  name.erase(0, name.find('.') + 1);
  return fmt::format("| `{}` | {} | {} | {} | {} |\n", name, declaration.help, fallback, values,
                     entry.condition);
}

template <class Family>
std::string model_rows(std::string_view key, const Registry<Family>& registry) {
  std::string rows;
  for (const auto& model : registry) {
    rows += fmt::format("| `{}` | `{}` | {} |\n", key, model.name, model.help);
  }
  return rows;
}

}  // namespace

std::string reference_page(const Catalog& catalog) {
  const std::vector<ListedParameter> entries = list_parameters(catalog);
  std::vector<std::string> tables{"", "topology", "job"};
  for (const ListedParameter& entry : entries) {
    if (std::ranges::count(tables, table_of(entry)) == 0) tables.push_back(table_of(entry));
  }
  std::string page(kIntroduction);
  page += "\n## Models\n\n| Key | Name | Is |\n|---|---|---|\n" +
          model_rows("topology.kind", catalog.topologies) + model_rows("job.kind", catalog.jobs) +
          model_rows("routing.load_balancing", catalog.load_balancers) +
          model_rows("transport.congestion_control", catalog.congestion_controls) +
          model_rows("fault.kind", catalog.faults);
  for (const std::string& table : tables) {
    const std::string title =
        table == "job" || table == "fault" ? "`[[" + table + "]]`" : "`[" + table + "]`";
    page += fmt::format("\n## {}\n\n", table.empty() ? "Top level" : title);
    page += "| Key | Meaning | Default | Values | Only if |\n|---|---|---|---|---|\n";
    for (const ListedParameter& entry : entries) {
      if (table_of(entry) == table) page += entry_row(entry);
    }
  }
  return page;
}

}  // namespace fabricsim
