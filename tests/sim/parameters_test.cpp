#include "sim/parameters/parameters.hpp"

#include <algorithm>
#include <array>

#include "sim/random.hpp"
#include "tests/support/catch.hpp"

namespace fabricsim {
namespace {

struct Model {
  Bytes buffer = 1_MiB;
  double share = 0.5;
  int hosts = 0;
  std::optional<Time> delay;
  int mode = 1;

  explicit Model(const std::map<std::string, Value>& given) {
    Settings settings("file.toml");
    for (const auto& [key, value] : given) settings.set(key, {value, "file.toml:7"});
    try {
      const Parameters parameters(settings, "model");
      parameters.add("buffer", buffer, "", {1_KB, 1_GiB, "unlimited", kUnlimited});
      parameters.add("share", share, "", {0.0, 1.0});
      parameters.require("hosts", hosts, "How many");
      parameters.add("delay", delay, "");
      parameters.choose("mode", mode, {{"slow", 1}, {"fast", 2}}, "");
      parameters.forbid("old", "any more");
      settings.check_keys();
    } catch (const SettingError& error) {
      throw settings.locate(error);
    }
  }
};

Value whole(std::int64_t number) { return {number}; }

Value text(const char* letters) { return {std::string(letters)}; }

Model with(const std::string& key, const Value& value) {
  return Model({{key, value}, {"model.hosts", whole(2)}});
}

TEST_CASE("A field keeps its default unless it is set", "[parameters]") {
  const Model plain = with("model.hosts", whole(5));
  CHECK(plain.hosts == 5);
  CHECK(plain.buffer == 1_MiB);
  CHECK_FALSE(plain.delay.has_value());
  CHECK(with("model.buffer", whole(4096)).buffer == 4_KiB);
  CHECK(with("model.buffer", text("unlimited")).buffer == kUnlimited);
  CHECK(with("model.share", whole(1)).share == 1);
  CHECK(with("model.delay", text("2us")).delay == 2_us);
  CHECK(with("model.mode", text(" Fast")).mode == 2);
}

TEST_CASE("A bad setting names its line, its key and the cure", "[parameters]") {
  const auto refused = [](const std::string& key, const Value& value, const std::string& cure) {
    CHECK_THROWS_WITH(with(key, value), says("file.toml:7: " + key) && says(cure));
  };
  refused("model.buffer", text("2GiB"), "unlimited");
  refused("model.share", {1.5}, "from 0 to 1");
  refused("model.hosts", {2.5}, "whole number");
  refused("model.hosts", whole(1LL << 40), "at most");
  refused("model.delay", whole(3), "us");
  refused("model.mode", text("fsat"), "nearest: 'fast'");
  refused("model.old", whole(1), "no effect any more");
  refused("model.bufer", whole(1), "'model.buffer'");
  refused("elsewhere.share", whole(1), "'model.share'");
}

TEST_CASE("A misspelt key is reported before the key that it leaves missing", "[parameters]") {
  CHECK_THROWS_WITH(Model({}), says("file.toml: model.hosts: missing") && says("How many"));
  CHECK_THROWS_WITH(Model({{"model.hots", whole(1)}}), says("unknown key"));
}

TEST_CASE("The hash behind random streams is SplitMix64", "[random]") {
  // The generator's first outputs from seed 0.
  CHECK(hash_with(0, 0) == 0xe220a8397b1dcdaf);
  CHECK(hash_with(0, 1) == 0x6e789e6aa1b965f4);
}

TEST_CASE("Streams repeat, and differ by seed, purpose and component", "[random]") {
  const RandomStream stream(1, "ecn");
  std::vector<std::uint64_t> draws;
  for (RandomStream each :
       {stream, stream.of(0), stream.of(1), RandomStream(2, "ecn"), RandomStream(1, "loss")}) {
    for (int draw = 0; draw < 100; ++draw) draws.push_back(each.next());
  }
  CHECK(draws[0] == RandomStream(1, "ecn").next());
  std::ranges::sort(draws);
  CHECK(std::ranges::adjacent_find(draws) == draws.end());
}

TEST_CASE("A shuffle gives every order alike", "[random]") {
  RandomStream random(1, "test");
  std::map<std::array<int, 3>, int> counts;
  for (int trial = 0; trial < 6000; ++trial) {
    std::array order{0, 1, 2};
    random.shuffle<int>(order);
    ++counts[order];
  }
  REQUIRE(counts.size() == 6);
  double chi_squared = 0;
  for (const auto& [order, count] : counts) chi_squared += (count - 1000) * (count - 1000) / 1000.0;
  CHECK(chi_squared < 20.5);  // exceeded once in a thousand, with 5 degrees of freedom
}

}  // namespace
}  // namespace fabricsim
