// Reduce-scatter by recursive halving, and all-gather by recursive doubling (Rabenseifner, 2004).
// Where the ranks are not a power of two the partners lie on a circle, as in Bruck's algorithm,
// which keeps the ceil(log n) steps and the (n-1)/n S bytes.
#include <algorithm>
#include <bit>
#include <vector>

#include "models/workloads/algorithm.hpp"
#include "sim/model.hpp"

namespace fabricsim {

class Recursive final : public Algorithm {
 public:
  bool supports(Operation operation) const override {
    return operation == Operation::kAllReduce || operation == Operation::kReduceScatter ||
           operation == Operation::kAllGather;
  }

  // The all-gather is the reduce-scatter run backward.
  Steps steps(Member me, std::uint32_t /*channel*/) const override {
    for (int index = 0; scatters() && index < rounds(); ++index) {
      const Round round = round_of(me, index);
      co_yield synchronise();
      co_yield Step::send(round.to, round.given);
      co_yield Step::reduce(round.from, round.taken);
    }
    for (int index = rounds() - 1; gathers() && index >= 0; --index) {
      const Round round = round_of(me, index);
      co_yield synchronise();
      co_yield Step::send(round.from, round.taken);
      co_yield Step::receive(round.to, round.given);
    }
  }

  Slice share(Member member) const override {
    return paired() ? round_of(member, rounds() - 1).taken : Algorithm::share(member);
  }

  Seconds alpha_beta(const Costs& costs) const override {
    // Pairs are all alike. On the circle, the longest chains start just before its end.
    const std::uint32_t chains = paired() ? 1 : std::min(ranks(), kChainsFollowed);
    Seconds one_pass = 0;
    for (Member first = ranks() - chains; first < ranks(); ++first) {
      one_pass = std::max(one_pass, chain_from(first, costs));
    }
    return scatters() && gathers() ? 2 * one_pass : one_pass;
  }

  LinkModel scale_out_link() const override { return group().ring_link(); }

 private:
  static constexpr std::uint32_t kChainsFollowed = 16;

  struct Round {
    Member to;
    Member from;
    Slice given;
    Slice taken;
    std::uint32_t shares;  // in each of the two
  };

  int rounds() const { return static_cast<int>(std::bit_width(ranks() - 1)); }

  bool paired() const { return ranks() > 1 && std::has_single_bit(ranks()); }

  Round round_of(Member me, int index) const {
    return paired() ? in_pairs(me, index) : on_circle(me, index);
  }

  // Each message of the chain waits for the one before.
  Seconds chain_from(Member sender, const Costs& costs) const {
    Seconds time = 0;
    for (int index = 0; index < rounds(); ++index) {
      const Round round = round_of(sender, index);
      const double size = call().size.real() * round.shares / ranks();
      time += lockstep_time(costs, {group().crowded(group().link(sender, round.to)), 1}, size);
      sender = round.to;
    }
    return time;
  }

  // The nearest partner comes first, so the largest message stays within the server or the leaf.
  Round in_pairs(Member me, int index) const {
    std::uint32_t half = 0;
    for (int bit = 0; bit <= index; ++bit) half = 2 * half + (me >> bit & 1);
    const std::uint32_t shares = ranks() >> (index + 1);
    const Member partner = me ^ (1U << index);
    return {partner, partner, run_of((half ^ 1) * shares, shares), run_of(half * shares, shares),
            shares};
  }

  // A member holds the shares from its own on, and gives away those beyond `distance`.
  Round on_circle(Member me, int index) const {
    const std::uint32_t n = ranks();
    const std::uint32_t distance = std::bit_floor(n - 1) >> index;
    const std::uint32_t shares = std::min(distance, n - distance);
    const Member to = (me + distance) % n;
    return {to, (me + n - distance) % n, run_of(to, shares), run_of(me, shares), shares};
  }

  Slice run_of(std::uint32_t first, std::uint32_t shares) const {
    const std::uint32_t before_end = std::min(shares, ranks() - first);
    Slice run = buffer().parts(first, before_end, ranks());
    run.size += buffer().parts(0, shares - before_end, ranks()).size;
    return run;
  }
};

template std::unique_ptr<Algorithm> create<Algorithm, Recursive>();

}  // namespace fabricsim
