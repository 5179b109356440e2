#include "experiments/compare/minimise.hpp"

#include <exception>
#include <memory>
#include <stdexcept>

#include <nlopt.h>

namespace fabricsim {

// By Rowan's Subplex, which needs no gradient. Starting again with long steps frees it from a
// ledge.
std::vector<double> minimise(std::span<const Bounds> bounds,
                             const std::function<double(std::span<const double>)>& cost) {
  constexpr int kTrialsPerUnknown = 40;
  std::vector<double> position(bounds.size());
  if (bounds.empty()) return position;
  const std::unique_ptr<nlopt_opt_s, void (*)(nlopt_opt)> search(
      nlopt_create(NLOPT_LN_SBPLX, bounds.size()), nlopt_destroy);
  for (int i = 0; i < std::ssize(bounds); ++i) {
    nlopt_set_lower_bound(search.get(), i, bounds[i].least);
    nlopt_set_upper_bound(search.get(), i, bounds[i].most);
  }

  std::exception_ptr failure;
  auto guarded = [&](std::span<const double> at) {
    try {
      return cost(at);
    } catch (...) {
      failure = std::current_exception();
      nlopt_force_stop(search.get());
      return 0.0;
    }
  };
  const nlopt_func objective = [](unsigned size, const double* at, double* /*gradient*/,
                                  void* own) {
    return (*static_cast<decltype(guarded)*>(own))({at, size});
  };
  nlopt_set_min_objective(search.get(), objective, &guarded);
  nlopt_set_xtol_abs1(search.get(), 2e-3);
  nlopt_set_maxeval(search.get(), kTrialsPerUnknown * static_cast<int>(bounds.size()));
  for (const double stride : {0.25, 0.1, 0.03}) {
    std::vector<double> steps;
    for (const auto& [least, most] : bounds) steps.push_back(stride * (most - least));
    nlopt_set_initial_step(search.get(), steps.data());
    double least_cost = 0;
    const nlopt_result result = nlopt_optimize(search.get(), position.data(), &least_cost);
    if (failure) std::rethrow_exception(failure);
    if (result < 0 && result != NLOPT_ROUNDOFF_LIMITED)
      throw std::runtime_error(std::string("the fit failed: ") + nlopt_result_to_string(result));
  }
  return position;
}

}  // namespace fabricsim
