#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <stdexcept>
#include <thread>

#include "sim/containers/fifo.hpp"
#include "sim/containers/flat_map.hpp"
#include "sim/engine/scheduler.hpp"
#include "sim/random.hpp"
#include "tests/support/catch.hpp"

namespace fabricsim {
namespace {

struct Token {
  Time time;
  std::uint16_t id;
  std::uint16_t hops_left;
};

constexpr Time kLookahead = 1_us;
constexpr std::uint32_t kRelays = 70;

// Mostly just past the lookahead, and sometimes many windows or whole seconds away.
std::pair<PartitionId, Time> next_stop(const Token& token) {
  RandomStream draws = RandomStream(token.id, "relay").of(token.hops_left);
  const std::array spreads{100_ns, 100_ns, 100_ns, 3_us, 50_us, 2_s};
  const Time delay =
      kLookahead + spreads[draws.below(token.id == 0 ? 6 : 5)].scaled(draws.uniform());
  return {draws.below(kRelays), token.time + delay};
}

using Visit = std::pair<Time, std::uint16_t>;

class Relay : public Partition<Token> {
 public:
  Time run(Inbox<Token>& inbox, Outbox<Token>& outbox) override {
    for (const Token& token : std::exchange(to_launch, {})) pass_on(token, outbox);
    inbox.sort_by_time([](const Token& token) { return token.id; });
    for (const SortKey& key : inbox.keys()) {
      const Token& token = Inbox<Token>::event(key);
      visits.emplace_back(token.time, token.id);
      pass_on(token, outbox);
    }
    return kNever;
  }

  std::vector<Token> to_launch;
  std::vector<Visit> visits;

 private:
  static void pass_on(const Token& token, Outbox<Token>& outbox) {
    const auto [to, time] = next_stop(token);
    if (token.hops_left > 0)
      outbox.post(to) = {time, token.id, static_cast<std::uint16_t>(token.hops_left - 1)};
  }
};

}  // namespace

TEST_CASE("Windows deliver every event in time order, and skip idle time", "[threads]") {
  const int threads = GENERATE(1, 2, 3);
  std::vector<Relay> relays(kRelays);
  std::vector<std::vector<Visit>> expected(kRelays);
  for (std::uint16_t id = 0; id < 3000; ++id) {
    relays[id % kRelays].to_launch.push_back({Time(), id, 20});
    for (Token token{Time(), id, 20}; token.hops_left > 0; --token.hops_left) {
      const auto [to, time] = next_stop(token);
      expected[to].emplace_back(token.time = time, id);
    }
  }

  Scheduler<Token> scheduler(kLookahead, threads);
  for (std::uint32_t i = 0; i < kRelays; ++i) scheduler.add(relays[i], i % threads);
  int windows = 0;
  for (; scheduler.next_time() != kNever; ++windows) scheduler.run_window();

  for (std::uint32_t i = 0; i < kRelays; ++i) {
    std::ranges::sort(expected[i]);
    REQUIRE(relays[i].visits == expected[i]);
  }
  CHECK(scheduler.now() > 1_s);
  CHECK(windows < 1000);
}

TEST_CASE("A team runs each task once a round, and passes on what one throws", "[threads]") {
  std::array<int, 3> runs{};
  Team team(3, [&](int task) {
    if (++runs[task] == 500 && task == 2) throw std::runtime_error("task 2 failed");
  });
  for (int round = 1; round < 500; ++round) team.run();
  CHECK(runs == std::array{499, 499, 499});
  CHECK_THROWS_WITH(team.run(), says("task 2 failed"));
}

TEST_CASE("A scheduler that forces sharing runs even one light window on every thread",
          "[threads]") {
  struct Witness : Partition<Token> {
    std::thread::id thread;

    Time run(Inbox<Token>& /*inbox*/, Outbox<Token>& /*outbox*/) override {
      thread = std::this_thread::get_id();
      return kNever;
    }
  };

  std::deque<Witness> witnesses(3);
  Scheduler<Token> scheduler(kLookahead, 3, true);
  for (std::uint32_t thread = 0; thread < 3; ++thread) scheduler.add(witnesses[thread], thread);
  scheduler.run_window();
  CHECK(std::set{witnesses[0].thread, witnesses[1].thread, witnesses[2].thread}.size() == 3);
}

TEST_CASE("Windows are shared only while that is faster") {
  SharingTrial trial;
  const auto share_of_windows = [&](int shared_us, int alone_us) {
    int shared = 0;
    for (int window = 0; window < 20'000; ++window) {
      shared += trial.shares() ? 1 : 0;
      trial.note(std::chrono::microseconds(trial.shares() ? shared_us : alone_us),
                 std::chrono::microseconds(alone_us));
    }
    return shared / 20'000.0;
  };
  CHECK(share_of_windows(300, 500) > 0.95);
  CHECK(share_of_windows(900, 500) < 0.15);
  CHECK(share_of_windows(300, 500) > 0.9);
}

TEST_CASE("The key sorter agrees with std::sort on spread, clustered and tied times") {
  const std::uint32_t size = GENERATE(0, 5, 9, 100, 3000);
  const std::uint32_t groups = GENERATE(1, 8, 2048);
  const std::uint32_t spread = GENERATE(1, 50, 1'000'000);
  RandomStream draws(size + groups + spread, "keys");
  std::vector<SortKey> keys;
  std::vector<std::uint64_t> expected;
  for (std::uint32_t i = 0; i < size; ++i) {
    const Time offset = 1_us - Time(1 + draws.below(spread));
    keys.push_back({SortKey::pack(draws.below(groups), offset, size - i), nullptr});
    expected.push_back(keys.back().bits);
  }
  std::ranges::sort(expected);
  KeySorter sorter;
  CHECK(std::ranges::equal(sorter.sort(keys, groups, 1_us), expected, {}, &SortKey::bits));
}

TEST_CASE("An agenda agrees with an ordered set") {
  RandomStream draws(1, "agenda");
  Agenda agenda;
  std::map<std::uint32_t, Time> times;
  for (int step = 0; step < 2000; ++step) {
    const std::uint32_t id = draws.below(40);
    agenda.set(id, times[id] = draws.below(4) == 0 ? kNever : Time(draws.below(30)));
    const auto first =
        std::ranges::min_element(times, {}, [](auto& entry) { return entry.second; });
    REQUIRE(agenda.next_time() == first->second);
    if (first->second != kNever) REQUIRE(agenda.next_id() == first->first);
  }
}

TEST_CASE("A flat map agrees with std::map") {
  RandomStream draws(1, "map");
  FlatMap<int> flat;
  std::map<std::uint64_t, int> expected;
  for (int step = 0; step < 2000; ++step) {
    const std::uint64_t key = std::uint64_t{draws.below(20)} << 32 | draws.below(20);
    REQUIRE(++flat[key] == ++expected[key]);
  }
  std::map<std::uint64_t, int> listed;
  flat.for_each([&](std::uint64_t key, int count) { listed[key] = count; });
  CHECK(listed == expected);
}

TEST_CASE("A ring keeps its order as it wraps and grows") {
  RandomStream draws(1, "ring");
  Fifo<int> ring;
  std::deque<int> expected;
  for (int step = 0; step < 2000; ++step) {
    if (expected.empty() || draws.below(5) < 3) {
      ring.push(step);
      expected.push_back(step);
    } else {
      REQUIRE(ring.front() == expected.front());
      ring.pop();
      expected.pop_front();
    }
  }
  CHECK(ring.size() == expected.size());
}

}  // namespace fabricsim
