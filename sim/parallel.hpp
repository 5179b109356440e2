#pragma once

#include <cstddef>
#include <functional>

namespace fabricsim {

// Calls task(0) to task(count - 1) on `workers` threads, each taking the next as it comes free.
// Once a task throws no more are started, and the exception of the lowest index is thrown again.
void run_in_parallel(std::size_t count, int workers, const std::function<void(std::size_t)>& task);

}  // namespace fabricsim
