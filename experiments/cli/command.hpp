// A command is one file, as sim/parameters/registry.hpp shows, and one line in built_in.cpp.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "experiments/config/experiment_file.hpp"
#include "models/finding.hpp"
#include "sim/parameters/registry.hpp"

namespace fabricsim {

struct Catalog;

enum class Exit : std::uint8_t {
  kDone = 0,
  kSystemError = 1,  // any other exception
  kBadInput = 2,     // an InputError
  kUnfinished = 3,
  kInterrupted = 130
};

struct Option {
  // A bool is a flag, a vector may be repeated, and an int is a count of at least 1.
  using Field = std::variant<bool*, std::string*, std::vector<std::string>*, std::optional<int>*>;

  std::string name;  // "json", or "output,o"
  Field field;
  std::string value_name;  // "OUT.h5"; empty for a flag
  std::string help;
};

struct Usage {
  // In order. The last may be a vector, which takes all that remain, or optional, as "[NAME]".
  std::vector<Option> operands;
  std::vector<Option> options;
  std::string details;                // a paragraph for --help, in lines of at most 100 letters
  std::vector<std::string> examples;  // each without "fabricsim COMMAND"
};

class Command {
 public:
  virtual ~Command() = default;

  virtual Usage usage() = 0;

  // Called with the fields of `usage` filled in. Results go to std::cout, all else to std::cerr.
  virtual Exit execute(const Catalog& catalog) = 0;
};

Registry<Command> built_in_commands();

// The arguments of every command that reads an experiment.
struct ExperimentArguments {
  std::vector<std::string> assignments;
  bool json = false;

  // Adds --set and --json.
  void add_to(Usage& usage);

  // With the assignments applied. Notes on standard error that a [sweep] is left alone.
  Settings read(const std::string& path) const;
};

// On standard error, for a command whose results have no place for them.
void warn_of(std::span<const Finding> findings);

// Notes there the first key of `table`, if any is changed, as one that this command does not use.
void note_unread(const Settings& settings, std::string_view table, std::string_view because);

// All of main, for a program that adds models of its own to the catalog.
int run_command_line(int argc, const char* const* argv, const Catalog& catalog);

}  // namespace fabricsim
