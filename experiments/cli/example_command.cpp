#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <sstream>

#include <fmt/core.h>

#include "experiments/cli/command.hpp"
#include "experiments/version.hpp"
#include "sim/model.hpp"
#include "sim/text/text.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {
namespace {

// By name, which is the path within the folder less ".toml".
std::map<std::string, std::filesystem::path> bundled_examples() {
  const std::filesystem::path folder = installed_path("share/fabricsim/examples");
  if (!std::filesystem::is_directory(folder)) {
    throw std::runtime_error(fmt::format(
        "the examples are not in {}; install fabricsim with cmake --install", folder.string()));
  }
  std::map<std::string, std::filesystem::path> examples;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() != ".toml") continue;
    examples[entry.path().lexically_relative(folder).replace_extension()] = entry.path();
  }
  return examples;
}

std::string opening_comment(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  return text.starts_with("# ") ? text.substr(2, text.find('\n') - 2) : "";
}

// So that the copy runs from any folder.
std::string with_absolute_paths(const std::filesystem::path& file) {
  constexpr std::string_view kPath = "path = \"";
  std::istringstream lines(read_file(file));
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kPath)) {
      const std::size_t end = line.find('"', kPath.size());
      const std::string relative = line.substr(kPath.size(), end - kPath.size());
      line = "path = " +
             to_text(
                 Value{std::filesystem::weakly_canonical(file.parent_path() / relative).string()}) +
             line.substr(end + 1);
    }
    text += line + '\n';
  }
  return text;
}

}  // namespace

class ExampleCommand final : public Command {
 public:
  Usage usage() override {
    return {.operands = {{"name", &name_, "[NAME]",
                          "The example to print; without it, all are listed"}},
            .examples = {"", "ring_all_reduce > ring.toml"}};
  }

  Exit execute(const Catalog& /*catalog*/) override {
    const auto examples = bundled_examples();
    if (name_.empty()) {
      for (const auto& [name, file] : examples)
        std::cout << fmt::format("{:<38}{}\n", name, opening_comment(file));
      return Exit::kDone;
    }
    const auto found = examples.find(name_);
    if (found == examples.end())
      throw InputError(
          fmt::format("there is no example '{}'; the nearest is '{}'", name_, nearest(examples)));
    std::cout << with_absolute_paths(found->second);
    return Exit::kDone;
  }

 private:
  std::string nearest(const std::map<std::string, std::filesystem::path>& examples) const {
    std::vector<std::string> stems;
    stems.reserve(examples.size());
    for (const auto& [name, file] : examples) stems.push_back(file.stem());
    const auto place = std::ranges::find(stems, nearest_word(file_name(name_), stems));
    return std::next(examples.begin(), place - stems.begin())->first;
  }

  std::string name_;
};

template std::unique_ptr<Command> create<Command, ExampleCommand>();

}  // namespace fabricsim
