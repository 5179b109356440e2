// TIMELY, Algorithm 1 of Mittal et al. (SIGCOMM 2015), with one update a round trip.
#include <algorithm>

#include "models/transport/congestion/round.hpp"
#include "sim/model.hpp"

namespace fabricsim {
namespace {

struct TimelyKnobs {
  double alpha = 0.875;
  double beta = 0.8;
  std::optional<Time> min_round_trip;
  std::optional<Time> t_low;
  std::optional<Time> t_high;
  std::optional<Rate> additive_step;
  std::optional<Rate> hyper_step;
  std::optional<Rate> min_rate;
};

class TimelySender final : public CongestionControl {
 public:
  // The defaults keep the paper's proportions: 20, 50 and 500 us, and 10 Mb/s in 10 Gb/s. But
  // updates are t_low or more apart when the gradient counts, so the idle round trip as its divisor
  // would overstate it, and every cut would empty the queue.
  TimelySender(const TimelyKnobs& knobs, const PathFacts& path)
      : knobs_(&knobs),
        rate_(path.line_rate),
        line_rate_(path.line_rate),
        min_rate_(std::min(line_rate_, knobs.min_rate.value_or(line_rate_ / 100))),
        additive_step_(knobs.additive_step.value_or(line_rate_ / 1000)),
        hyper_step_(knobs.hyper_step.value_or(additive_step_ * 5)),
        t_low_(knobs.t_low.value_or(
            std::min(path.longest_round_trip.scaled(2.5), knobs.t_high.value_or(kNever)))),
        t_high_(knobs.t_high.value_or(t_low_ * 10)),
        min_round_trip_(knobs.min_round_trip.value_or(t_low_ * 2)) {}

  Allowance allowance(Time /*now*/) const override { return {rate_}; }

  Allowance acknowledged(const Feedback& feedback) override {
    if (!feedback.round_trip || !round_.is_over(feedback)) return {rate_};
    if (round_.has_begun()) update(*feedback.round_trip);
    last_round_trip_ = *feedback.round_trip;
    round_.begin(feedback);
    return {rate_};
  }

  void report(WorkedOut& values) const override {
    values.add("timely.min_round_trip", min_round_trip_);
    values.add("timely.t_low", t_low_);
    values.add("timely.t_high", t_high_);
    values.add("timely.additive_step", additive_step_);
    values.add("timely.hyper_step", hyper_step_);
    values.add("timely.min_rate", min_rate_);
  }

 private:
  static constexpr int kIncreasesBeforeHyper = 5;

  void update(Time round_trip) {
    gradient_ += knobs_->alpha * ((round_trip - last_round_trip_) / min_round_trip_ - gradient_);
    if (round_trip > t_high_) {
      decrease(1 - t_high_ / round_trip);
    } else if (round_trip < t_low_ || gradient_ <= 0) {
      increase();
    } else {
      decrease(gradient_);
    }
  }

  void increase() {
    const bool hyper = increases_ == kIncreasesBeforeHyper;
    rate_ = std::min(line_rate_, rate_ + (hyper ? hyper_step_ : additive_step_));
    if (!hyper) ++increases_;
  }

  void decrease(double excess) {
    rate_ = std::max(min_rate_, rate_.scaled(std::max(0.0, 1 - knobs_->beta * excess)));
    increases_ = 0;
  }

  const TimelyKnobs* knobs_;
  Rate rate_;
  Round round_;
  Rate line_rate_;
  Rate min_rate_;
  Rate additive_step_;
  Rate hyper_step_;
  Time t_low_;
  Time t_high_;
  Time min_round_trip_;
  Time last_round_trip_;
  double gradient_ = 0;
  int increases_ = 0;
};

}  // namespace

class Timely : public CongestionScheme {
 public:
  void declare(const Parameters& timely) override {
    timely.add("alpha", knobs_.alpha, "Weight of the newest change in the round trip", {0.0, 1.0});
    timely.add("beta", knobs_.beta, "Strength of a decrease", {0.0, 1.0});
    timely.add("min_round_trip", knobs_.min_round_trip,
               "Divides a change in the round trip to give the gradient. By default, twice t_low",
               {1_ns, 1_s});
    timely.add(
        "t_low", knobs_.t_low,
        "Below this round trip the rate always rises. By default, 2.5 times the fabric's longest",
        {1_ns, 1_s});
    timely.add("t_high", knobs_.t_high,
               "Above this round trip the rate always falls. By default, 10 times t_low",
               {1_ns, 10_s});
    if (knobs_.t_high && knobs_.t_high < knobs_.t_low)
      throw SettingError(timely.key("t_high"), "is below timely.t_low; raise it");
    timely.add("additive_step", knobs_.additive_step,
               "Rise of the rate in a round. By default, 1/1000 of the line rate",
               {.least = Rate(1000)});
    timely.add("hyper_step", knobs_.hyper_step,
               "Its rise after five increases in a row. By default, 5 times additive_step",
               {.least = Rate(1000)});
    timely.add("min_rate", knobs_.min_rate,
               "No cut goes below this. By default, 1/100 of the line rate", {.least = 1_Mbps});
  }

  // The paper times segments of 16 to 64 KB.
  Needs needs() const override { return {.acks = true, .round_trips = true, .ack_every = 4}; }

  std::unique_ptr<CongestionControl> open(const PathFacts& path) const override {
    return std::make_unique<TimelySender>(knobs_, path);
  }

 private:
  TimelyKnobs knobs_;
};

template std::unique_ptr<CongestionScheme> create<CongestionScheme, Timely>();

}  // namespace fabricsim
