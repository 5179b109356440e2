#include "experiments/config/experiment_file.hpp"

#include "experiments/config/resolved_config.hpp"
#include "sim/parameters/parameters.hpp"
#include "tests/support/catch.hpp"

namespace fabricsim {
namespace {

std::string text_of(const ExperimentFile& file, const std::string& key) {
  const Setting* setting = file.settings.find(key);
  return setting != nullptr ? to_text(setting->value) : "unset";
}

TEST_CASE("Tables become dotted keys that remember their line", "[config]") {
  const ExperimentFile file = parse_experiment(
      "\xEF\xBB\xBFseed = 3\r\n[ecn]\r\nkmin = \"4KB\"\r\n[[job]]\r\nsize = 1\r\n[[job]]\r\n"
      "hosts = [1, 2]\r\n[sweep]\r\nseed = [1]\r\necn.pmax = [0.5]\r\n",
      {}, "some/where.toml");
  CHECK(file.settings.given().size() == 4);
  CHECK(text_of(file, "seed") == "3");
  CHECK(text_of(file, "job.0.size") == "1");
  CHECK(text_of(file, "job.1.hosts") == "[1, 2]");
  CHECK(file.settings.find("ecn.kmin")->place == "some/where.toml:3");
  CHECK(file.settings.find("ecn.kmin")->directory == "some");
  REQUIRE(file.sweep.size() == 2);
  CHECK(file.sweep[0].first == "seed");
  CHECK(file.sweep[1].first == "ecn.pmax");
  CHECK(text_of(parse_experiment("[job]\nsize = 7"), "job.0.size") == "7");
}

TEST_CASE("A file that cannot be understood names its line", "[config]") {
  CHECK_THROWS_WITH(parse_experiment("\nsize = 4MiB"), says("experiment:2") && says("quotes"));
  CHECK_THROWS_WITH(parse_experiment("\n\n[[job]]"), says("experiment:3") && says("empty"));
  CHECK_THROWS_WITH(parse_experiment("start = 12:00:00"), says("experiment:1: start"));
  CHECK_THROWS_WITH(parse_experiment("\"a.b\" = 1\n[a]\nb = 2"), says(":3: a.b: given twice"));
  CHECK_THROWS_WITH(read_experiment_file("absent.toml"), says("absent.toml: no such file"));
}

TEST_CASE("Values after --set need no quotes", "[config]") {
  const auto [typed, meant] = GENERATE(table<std::string, std::string>({
      {"8", "8"},
      {" .5", "0.5"},
      {"1e-4", "0.0001"},
      {"False", "false"},
      {"4MiB", "\"4MiB\""},
      {"\"8\"", "\"8\""},
      {"../a=b.csv", "\"../a=b.csv\""},
      {"1#2", "\"1#2\""},
      {"2024-01-02", "\"2024-01-02\""},
      {"[ring, tree]", R"(["ring", "tree"])"},
      {"[[1KB,2],[3KB,4]]", R"([["1KB", 2], ["3KB", 4]])"},
  }));
  CHECK(text_of(parse_experiment("key = 0", {"key=" + typed}), "key") == meant);
}

TEST_CASE("An empty value removes a key, and only one that is there", "[config]") {
  CHECK(text_of(parse_experiment("key = 0", {"key="}), "key") == "unset");
  CHECK_THROWS_WITH(parse_experiment("", {"key="}), says("not set"));
  CHECK_THROWS_WITH(parse_experiment("", {"key"}), says("key=value"));
}

TEST_CASE("The resolved config holds defaults too, and resolves to itself", "[config]") {
  const auto resolve = [](const std::string& text) {
    Settings settings = parse_experiment(text).settings;
    for (const char* table : {"job.0", "ecn", "job.1", ""}) {
      Bytes size = 4_KiB;
      std::string name = "a \"b\"\n";
      std::optional<Time> derived;
      const Parameters parameters(settings, table);
      parameters.add("size", size, "");
      parameters.add("name", name, "");
      parameters.add("derived", derived, "");
    }
    settings.check_keys();
    return resolved_config(settings);
  };
  const std::string resolved = resolve("[[job]]\nname = 'x'\n[[job]]\nsize = 1048576");
  CHECK(text_of(parse_experiment(resolved), "job.1.size") == "\"1MiB\"");
  CHECK(text_of(parse_experiment(resolved), "size") == "\"4KiB\"");
  CHECK(text_of(parse_experiment(resolved), "ecn.derived") == "unset");
  CHECK(resolve(resolved) == resolved);
}

}  // namespace
}  // namespace fabricsim
