// The two ways to put instances into a copy, and to read their times from a packet run of it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "models/flow/copy.hpp"

namespace fabricsim {

class Sample {
 public:
  // How much longer an instance takes with packets than with fair shares.
  struct Stretch {
    Instance* instance;
    double ratio;
  };

  explicit Sample(Ledger& ledger) : copy(ledger), ledger_(ledger) {}

  virtual ~Sample() = default;

  // Of each of `measured`. Unlike a run of the copy, this uses the ledger.
  virtual std::vector<Stretch> read(const Outcome& packets) = 0;

  Copy copy;
  double work = 0;
  std::vector<Instance*> measured;  // any others are there to contend with them

 protected:
  Ledger& ledger_;
};

// For the packet engine to run one instance.
double work_of(Ledger& ledger, const Instance& instance);

// Operations with their real steps, and whole messages.
class WholeSample final : public Sample {
 public:
  using Sample::Sample;

  // Add those that bear on each other in order of start.
  void add(Instance& instance, bool is_measured);

  std::vector<Stretch> read(const Outcome& packets) override;

 private:
  std::map<const Instance*, std::uint32_t> items_;
  std::map<std::uint32_t, Time> burst_starts_;  // by strand
};

// The flows that cross the link which held `subject` back, and as many around them as `most_work`
// allows, for as long as it allows. Each sends its real chunks, at the pace that its operation
// would have without these links. Null if not even a short time fits. `cluster` holds the subject
// and all that bear on it, in order of start.
std::unique_ptr<Sample> sample_bottleneck(Ledger& ledger, const Instance& subject,
                                          std::span<const std::uint32_t> cluster, double usual_work,
                                          double most_work);

}  // namespace fabricsim
