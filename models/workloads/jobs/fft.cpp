// A three-dimensional FFT: transforms along the axes that a rank holds whole, and transposes
// between them.
#include <cmath>

#include <fmt/core.h>

#include "models/workloads/schedule/scheduled_job.hpp"
#include "sim/model.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {

class Fft final : public ScheduledJob {
 public:
  std::string description() const override {
    return fmt::format("FFT of {}³ points in {} on {} ranks", points_,
                       axes_split_ == 1 ? "slabs" : "pencils", grid_text(grid()));
  }

  std::vector<JobFigure> figures(const Outcome& outcome, Time time) const override {
    return scaling_figures(outcome, time);
  }

 private:
  void declare_own(const Parameters& parameters) override {
    parameters.require("points", points_, "Points along each edge of the cube", {.least = 1});
    parameters.add("point_size", point_size_, "The data in a point", {.least = 1_B});
    parameters.choose("decomposition", axes_split_, {{"slab", 1}, {"pencil", 2}},
                      "Slabs take one transpose among all ranks; pencils one in rows, and one in "
                      "columns");
    parameters.add("compute", compute_, "A rank's work on the transforms along all three axes",
                   {.most = 1000_s});
  }

  std::vector<int> grid() const { return squarest_grid(static_cast<int>(ranks()), axes_split_); }

  Schedule write_schedule(RandomStream& /*random*/) override {
    if (grid()[0] > points_) {
      throw SettingError(key("points"),
                         fmt::format("{} points cannot be split among {} ranks; use more points, "
                                     "fewer ranks or pencils",
                                     points_, grid()[0]));
    }
    const Bytes block = checked_size(std::pow(points_, 3) * point_size_.real() / ranks(), "points");
    Schedule schedule{.ranks = ranks(), .parts = {"transpose"}};
    TaskChain chain(schedule);
    chain.compute("transform", compute_ - compute_ / 3 * axes_split_);
    std::uint32_t stride = 1;
    for (const int size : grid()) {
      if (size > 1) {
        const std::uint32_t axis = schedule.add(Communicator::strided(0, ranks(), stride, size));
        chain.then(schedule.call(0, {axis, {Operation::kAllToAll, block}}));
      }
      chain.compute("transform", compute_ / 3);
      stride *= size;
    }
    return schedule;
  }

  int points_ = 0;
  Bytes point_size_ = 16_B;
  int axes_split_ = 2;
  Time compute_;
};

template std::unique_ptr<Job> create<Job, Fft>();

}  // namespace fabricsim
