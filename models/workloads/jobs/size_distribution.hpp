#pragma once

#include <string>
#include <vector>

#include "sim/units.hpp"

namespace fabricsim {

class TextFile;

// A distribution of flow sizes, as points of its CDF with straight lines between them.
class SizeDistribution {
 public:
  // Rows of `bytes cumulative` or `bytes 1 cumulative`, which end at 1 or at 100. Throws an
  // InputError.
  explicit SizeDistribution(const std::string& path);

  // Every flow alike.
  explicit SizeDistribution(Bytes size) : points_{{size.real(), 1}} {}

  double mean() const;

  // The size that this fraction of flows, in [0, 1), do not exceed. At least a byte.
  Bytes quantile(double fraction) const;

 private:
  struct Point {
    double size;
    double cumulative;
  };

  void add(const TextFile& file, Point point);

  std::vector<Point> points_;
};

}  // namespace fabricsim
