// Recycled entropy packet spraying (Bonato et al., 2024): send again on the paths whose ACKs came
// back unmarked, and try a random one only when there are none.
#include <algorithm>
#include <array>

#include "models/idle_reasons.hpp"
#include "models/network/load_balancer.hpp"
#include "sim/model.hpp"

namespace fabricsim {
namespace {

class RecycledEntropy : public EntropySource {
 public:
  RecycledEntropy(RandomStream draws, Time freeze) : draws_(draws), freeze_(freeze) {}

  std::uint16_t next(Time now) override {
    if (frozen_until_ != Time() && now >= frozen_until_) {
      frozen_until_ = Time();
      to_explore_ = kExploredAfterFreeze;
    }
    if (to_explore_ > 0) {
      --to_explore_;
    } else if (unused_ > 0) {
      return recent_[(recorded_ - unused_--) % kRemembered];
    } else if (frozen_until_ != Time()) {
      return recent_[reused_++ % std::min<std::uint64_t>(recorded_, kRemembered)];
    }
    return static_cast<std::uint16_t>(draws_.next());
  }

  void acknowledged(std::uint16_t entropy, bool marked) override {
    if (marked) return;
    recent_[recorded_++ % kRemembered] = entropy;
    unused_ = std::min(unused_ + 1, kRemembered);
  }

  // A timeout suggests a dead link, so for a while it keeps to paths known to work. If those time
  // out as well, they are the dead ones.
  void timed_out(Time now) override {
    const bool worked = recorded_ > recorded_at_timeout_;
    recorded_at_timeout_ = recorded_;
    frozen_until_ = worked ? now + freeze_ : Time();
  }

 private:
  static constexpr std::uint32_t kRemembered = 8;
  static constexpr std::uint32_t kExploredAfterFreeze = 16;

  RandomStream draws_;
  Time freeze_;
  Time frozen_until_;
  std::array<std::uint16_t, kRemembered> recent_{};
  std::uint64_t recorded_ = 0;
  std::uint64_t recorded_at_timeout_ = 0;
  std::uint32_t unused_ = 0;
  std::uint32_t reused_ = 0;
  std::uint32_t to_explore_ = 0;
};

}  // namespace

class Reps : public LoadBalancer {
 public:
  void declare(const Parameters& routing) override {
    routing.idle_if(idle::kOnePath)
        .add("reps_freeze", freeze_, "How long a timeout stops REPS from trying new paths",
             {.most = 100_s});
  }

  Traits traits() const override { return {.reorders = true, .learns_from_acks = true}; }

  std::unique_ptr<EntropySource> entropy_source(RandomStream draws) const override {
    return std::make_unique<RecycledEntropy>(draws, freeze_);
  }

 private:
  Time freeze_ = 10_ms;
};

template std::unique_ptr<LoadBalancer> create<LoadBalancer, Reps>();

}  // namespace fabricsim
