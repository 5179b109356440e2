// DeepEP's dispatch and combine, in which a GPU's own kernel sends the tokens.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "models/workloads/group.hpp"
#include "models/workloads/planned_exchange.hpp"

namespace fabricsim {

class TokenExchange final : public PlannedExchange {
 public:
  struct Demand {
    // What one member's tokens send to so many others, whose mean load is given.
    std::function<double(int members, double load)> bytes;
    std::vector<double> loads;  // of each member

    // Whether a token crosses to a server once, and the GPU on the sender's rail passes it on.
    bool relays;
    bool homeward;
    Seconds copy_time_per_byte;  // into and out of the kernel's buffers
  };

  // Throws an InputError if two members that must talk have no path.
  TokenExchange(const Group& group, const Demand& demand, const Costs& given);

  std::vector<Steps> steps(Member me) const override;
  void for_each_flow(Member sender, const FlowVisitor& visit) const override;

 private:
  struct Leg {
    Member peer;
    Bytes piece;
  };

  struct Hop {
    std::vector<std::vector<Leg>> out;  // of each member
    std::vector<std::vector<Leg>> in;
  };

  void add_legs(const Group& group, const Demand& demand);
  Steps pass_on(Member me) const;
  Form form_with(const Group& group, const Costs& costs);

  std::array<Hop, 2> hops_;
  int pieces_ = 1;  // the second hop of one overlaps the first hop of the next
};

}  // namespace fabricsim
