// Dynamic load balancing: a flow keeps its port until it falls silent for a while, and then takes
// the port that has lately carried and now holds the least.
#include <algorithm>

#include "models/idle_reasons.hpp"
#include "models/network/load_balancer.hpp"
#include "sim/model.hpp"

namespace fabricsim {
namespace {

class FlowletTable : public PortChooser {
 public:
  FlowletTable(std::size_t ports, std::uint64_t salt, Time gap, int entries)
      : salt_(salt), gap_(gap), entries_(entries), recent_(ports) {}

  std::size_t choose(Packet& packet, std::span<const NextHop> candidates,
                     const PortLoads& loads) override {
    // Switches that never have a choice never pay for a table.
    if (flowlets_.empty()) flowlets_.resize(entries_);
    const Time now = packet.time;
    Entry& flowlet = flowlets_[hashed_choice(packet, salt_, flowlets_.size())];
    // An entry that two flows share may name a port that only the other can use.
    std::size_t choice =
        std::ranges::find(candidates, flowlet.port, &NextHop::port) - candidates.begin();
    if (now >= flowlet.ends || choice == candidates.size()) {
      const auto load = [&](const NextHop& hop) {
        // A packet or two in hand says less about a port than what it has lately carried.
        const Time backlog = loads.backlog(hop.port, now);
        return std::pair(std::max(backlog, kShortBacklog), recent(hop.port, now));
      };
      choice = cheapest(candidates, hash_with(salt_ + packet.ingress, now.count()), load);
    }
    flowlet = {now + gap_, candidates[choice].port};
    recent(flowlet.port, now) += packet.frame();
    return choice;
  }

 private:
  static constexpr Time kHalfLife = 8_us;
  static constexpr Time kShortBacklog = 1_us;

  struct Entry {
    Time ends;
    PortIndex port = 0;
  };

  struct Recent {
    Bytes assigned;
    std::int64_t period = 0;
  };

  Bytes& recent(PortIndex port, Time now) {
    Recent& load = recent_[port];
    const std::int64_t period = now.count() / kHalfLife.count();
    const auto halvings = std::min<std::int64_t>(period - load.period, 62);
    load = {Bytes(load.assigned.count() >> halvings), period};
    return load.assigned;
  }

  std::uint64_t salt_;
  Time gap_;
  int entries_;
  std::vector<Entry> flowlets_;
  std::vector<Recent> recent_;
};

}  // namespace

class Flowlet : public LoadBalancer {
 public:
  void declare(const Parameters& routing) override {
    routing.idle_if(idle::kOnePath)
        .add("flowlet_gap", gap_, "Silence after which a flow may change its port", {.most = 1_s});
    routing.idle_if(idle::kOnePath)
        .add("flowlet_entries", entries_, "Size of each switch's flowlet table", {1, 1 << 20});
  }

  Traits traits() const override { return {.reorders = true, .reads_load = true}; }

  std::unique_ptr<PortChooser> chooser(const ChooserSite& site) const override {
    return std::make_unique<FlowletTable>(site.ports, site.salt, gap_, entries_);
  }

 private:
  Time gap_ = 16_us;
  int entries_ = 4096;
};

template std::unique_ptr<LoadBalancer> create<LoadBalancer, Flowlet>();

}  // namespace fabricsim
