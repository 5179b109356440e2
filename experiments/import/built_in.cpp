#include "experiments/import/importer.hpp"

namespace fabricsim {

constexpr Registration<Importer> kImporters[] = {
    {"ns3", "The RDMA model of HPCC and SimAI", create<Importer, class Ns3Importer>},
};

Registry<Importer> built_in_importers() { return registry_of(kImporters); }

}  // namespace fabricsim
