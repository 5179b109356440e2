#include "models/network/load_balancer.hpp"

namespace fabricsim {

constexpr Registration<LoadBalancer> kLoadBalancers[] = {
    {"ecmp", "Each connection keeps to one hashed path", create<LoadBalancer, class Ecmp>},
    {"spray", "Each packet takes a random path", create<LoadBalancer, class Spray>},
    {"flowlet", "A burst takes the least loaded port", create<LoadBalancer, class Flowlet>},
    {"adaptive", "Each packet takes the shortest queue", create<LoadBalancer, class Adaptive>},
    {"pinned", "Each connection keeps to a planned path", create<LoadBalancer, class Pinned>},
    {"reps", "Packets reuse the paths that proved clear", create<LoadBalancer, class Reps>},
};

Registry<LoadBalancer> built_in_load_balancers() { return registry_of(kLoadBalancers); }

}  // namespace fabricsim
