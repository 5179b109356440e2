#include "models/workloads/algorithm.hpp"

namespace fabricsim {

constexpr Registration<Algorithm> kAlgorithms[] = {
    {"ring", "Pipelined rings, one for each rail", create<Algorithm, class RingAlgorithm>},
    {"tree", "NCCL's double binary tree", create<Algorithm, class DoubleBinaryTree>},
    {"direct", "Every message at once", create<Algorithm, class Direct>},
    {"pairwise", "One partner a step", create<Algorithm, class Pairwise>},
    {"binomial_tree", "The whole buffer in log n rounds", create<Algorithm, class BinomialTree>},
    {"halving_doubling", "Recursive halving, then doubling", create<Algorithm, class Recursive>},
    {"hierarchical", "Rings within servers, then across", create<Algorithm, class Hierarchical>},
    {"naive", "The whole buffer to every peer", create<Algorithm, class Naive>},
};

Registry<Algorithm> built_in_algorithms() { return registry_of(kAlgorithms); }

}  // namespace fabricsim
