#include "models/transport/congestion_control.hpp"

namespace fabricsim {

constexpr Registration<CongestionScheme> kSchemes[] = {
    {"dcqcn", "Cuts the rate on CNPs and recovers by timer", create<CongestionScheme, class Dcqcn>},
    {"dctcp", "Cuts a window by the share of marked packets",
     create<CongestionScheme, class Dctcp>},
    {"hpcc", "Sets the rate from the switches' telemetry", create<CongestionScheme, class Hpcc>},
    {"nscc", "Ultra Ethernet's window, from marks and delay", create<CongestionScheme, class Nscc>},
    {"timely", "Follows the gradient of the round trip", create<CongestionScheme, class Timely>},
    {"none", "Always line rate", create<CongestionScheme, class NoCongestionControl>},
};

Registry<CongestionScheme> built_in_congestion_schemes() { return registry_of(kSchemes); }

}  // namespace fabricsim
