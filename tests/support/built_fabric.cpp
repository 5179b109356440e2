#include "tests/support/built_fabric.hpp"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include <unistd.h>

namespace fabricsim {
namespace {

Value value_of(const std::string& text) {
  if (text == "true" || text == "false") return {text == "true"};
  if (text.find_first_not_of("0123456789") == std::string::npos) {
    return {std::int64_t{std::stoll(text)}};
  }
  if (text.find_first_not_of("0123456789.") == std::string::npos) return {std::stod(text)};
  if (text.find_first_not_of("0123456789,") != std::string::npos) return {text};
  Value::List list;
  std::istringstream items(text);
  for (std::string item; std::getline(items, item, ',');) list.push_back(value_of(item));
  return {list};
}

}  // namespace

BuiltFabric::BuiltFabric(const std::string& line) {
  Settings given;
  std::istringstream words("kind=" + line);
  for (std::string word; words >> word;) {
    const std::string key = word.substr(0, word.find('='));
    given.set(key.find('.') == std::string::npos ? "topology." + key : key,
              {value_of(word.substr(key.size() + 1))});
  }
  settings.declare({given, ""});
  given.check_keys();
  fabric = settings.build_fabric();
  routes = settings.build_routes(fabric);
}

static std::string new_scratch_path() {
  std::string path = "/tmp/fabricsim-test-XXXXXX";
  close(mkstemp(path.data()));
  return path;
}

ScratchFile::ScratchFile(const std::string& text) : path(new_scratch_path()) {
  std::ofstream(path, std::ios::binary) << text;
}

ScratchFile::~ScratchFile() { std::remove(path.c_str()); }

}  // namespace fabricsim
