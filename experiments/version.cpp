#include "experiments/version.hpp"

#include <filesystem>
#include <functional>

#include "sim/text/text_file.hpp"

namespace fabricsim {

constexpr const char* kThisProgram = "/proc/self/exe";

std::string version() { return FABRICSIM_VERSION; }

std::uint64_t program_digest() { return std::hash<std::string_view>()(read_file(kThisProgram)); }

std::string installed_path(const std::string& relative) {
  return std::filesystem::canonical(kThisProgram).parent_path().parent_path() / relative;
}

}  // namespace fabricsim
