#pragma once

#include "models/cluster/cluster_settings.hpp"
#include "models/workloads/job.hpp"
#include "topologies/fabric_settings.hpp"

namespace fabricsim {

// The models that an experiment can name. A program adds its own by appending to these lists.
struct Catalog : FabricModels, ClusterModels, WorkloadModels {
  Catalog() : WorkloadModels(built_in_workload_models()) {}

  Registry<Job> jobs = built_in_jobs();
};

}  // namespace fabricsim
