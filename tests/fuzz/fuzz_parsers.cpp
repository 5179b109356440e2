// A libFuzzer target for every parser of users' files, run in a copy of folder/. An input's first
// line names a row of formats.txt, and the rest is the file that the row's command reads. Whatever
// it holds, the program must not crash or take it for a system error.
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>

#include "experiments/cli/command.hpp"
#include "experiments/config/catalog.hpp"

namespace {

std::map<std::string, std::vector<std::string>, std::less<>> read_formats() {
  std::map<std::string, std::vector<std::string>, std::less<>> formats;
  std::ifstream file("formats.txt");
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    const std::vector<std::string> command{std::istream_iterator<std::string>(words), {}};
    formats[command.front()] = command;
  }
  return formats;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto formats = read_formats();
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::size_t line_end = input.find('\n');
  const auto format = formats.find(input.substr(0, line_end));
  if (line_end == std::string_view::npos || format == formats.end()) return -1;
  std::ofstream("input.0.et", std::ios::binary) << input.substr(line_end + 1);

  std::filesystem::remove_all("swept");

  std::vector<const char*> arguments;
  arguments.reserve(format->second.size());
  for (const std::string& word : format->second) arguments.push_back(word.c_str());
  const int status = fabricsim::run_command_line(static_cast<int>(arguments.size()),
                                                 arguments.data(), fabricsim::Catalog());
  if (status == static_cast<int>(fabricsim::Exit::kSystemError)) std::abort();
  return 0;
}
