// What the ranks of a model's replica compute and exchange, to prefill and to decode.
#pragma once

#include <memory>
#include <vector>

#include "models/workloads/planned_exchange.hpp"
#include "models/workloads/transformers/expert_routing.hpp"
#include "models/workloads/transformers/serving.hpp"

namespace fabricsim {

// Teams of `tensor` ranks split each matrix, and share out the tokens. Groups of `expert` ranks
// share out the experts.
struct Replica {
  Transformer model;
  Roofline gpu = Roofline::with_graphs();
  ExpertRouting routing;
  int ranks = 1;
  int tensor = 1;
  int expert = 1;

  int teams() const { return ranks / tensor; }

  Time prefill_time(int prompt_tokens) const;

  // Of one token for each of a team's requests, which have so many tokens so far.
  Time decode_time(int requests, double length) const;

 private:
  struct Effort {
    Work work;
    double streamed = 0;  // bytes of weights and cache
  };

  Effort through_layers(double tokens, double keys, bool reads_cache) const;
};

// Plans the operations of passes on all replicas, and owns them.
class ServingCalls {
 public:
  struct Use {
    std::shared_ptr<const PlannedExchange> exchange;
    bool routes_tokens;
  };

  // `ranks` are those in replicas. `operations` gets an entry for each of `uses`.
  ServingCalls(const Replica& replica, Site site, RankId ranks,
               std::vector<GroupOperation>& operations);

  // Of each team, through so many layers.
  struct Tokens {
    double count;
    int layers;
  };

  std::vector<ServingPass::Call> plan(Tokens all, Tokens routed, bool decodes);

  const std::vector<Use>& uses() const { return uses_; }

 private:
  using Groups = std::vector<std::shared_ptr<const Group>>;

  Groups groups_of(int size, RankId ranks) const;
  ServingPass::Call add(const Groups& groups, const ScheduledCall& call, int times);

  const Replica& replica_;
  Site site_;
  std::vector<GroupOperation>& operations_;
  Groups teams_;
  Groups holders_;
  std::vector<Use> uses_;
};

}  // namespace fabricsim
