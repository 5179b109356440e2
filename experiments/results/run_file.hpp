// The HDF5 file of one run, as docs/results.md describes it.
#pragma once

#include "experiments/config/setup.hpp"
#include "experiments/results/output_file.hpp"
#include "experiments/results/result.hpp"

namespace fabricsim {

void write_run_file(const OutputFile& file, const Setup& setup, const Result& result);

}  // namespace fabricsim
