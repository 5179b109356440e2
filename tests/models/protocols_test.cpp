// Credits, trimming, traffic classes, cells and load balancing.
#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "tests/support/catch.hpp"
#include "tests/support/rig.hpp"

namespace fabricsim {
namespace {

const std::string kInfiniBand = "transport.protocol=infiniband";

std::size_t cores_used(const Rig& rig, const Outcome& outcome) {
  std::set<NodeId> cores;
  for (const Crossing& crossing : outcome.crossings) {
    const NodeId node = rig.fabric.ports[crossing.port].node;
    if (rig.fabric.nodes[node].tier == 3 && outcome.ports[crossing.port].data_packets > 0)
      cores.insert(node);
  }
  return cores.size();
}

}  // namespace

TEST_CASE("InfiniBand carries a lone flow at line rate with 26 bytes a packet") {
  const Outcome outcome = Rig(star(2) + kInfiniBand).run({{0, 1, 4096_B * 1000}});
  // Credit frames of 8 bytes may delay its last ACK.
  CHECK(last_ack(outcome).real() ==
        Approx((20_ps * (4122 * 1001 + 30 * 2) + 4_us).real()).margin(160));
  CHECK(total(outcome.ports, &PortRecord::paused) == Time());
}

TEST_CASE("Credits limit a lane to its buffer for each round trip, and never drop") {
  const auto settings =
      star(9) + kInfiniBand + "topology.link_delay=10us" + "switch.buffer_per_port=416000";
  // 100 packets of 65 blocks fit. Credit comes back 13 packets at a time, one round trip after the
  // last.
  const Outcome lone = Rig(settings).run({{0, 1, 4096_B * 10'000}});
  const Time round_trip = 20_us + 82'440_ps;
  CHECK(last_ack(lone) > round_trip * 100);
  CHECK(last_ack(lone) < round_trip * 100 * 100 / 87);

  const Rig rig(settings);
  const Outcome outcome = rig.run(incast(8, 2_MB));
  CHECK(outcome.status == Status::kCompleted);
  CHECK(total(outcome.ports, &PortRecord::drops) == 0);
  CHECK(outcome.ports[rig.port_to(0)].peak_queue <= 416'000_B * 8);
}

TEST_CASE("A cycle without credit is a deadlock too") {
  const ScratchFile file(ring_of_switches(8));
  const Outcome outcome = Rig(from_file(file) + kInfiniBand).run(shift(8, 3, 20_MB));
  CHECK(outcome.status == Status::kDeadlock);
  CHECK(outcome.deadlock_cycle.size() == 8);
  CHECK(outcome.end < 1_ms);
}

TEST_CASE("Trimming turns each loss into one prompt resend") {
  const int senders = GENERATE(4, 80);
  const Outcome outcome = Rig(star(senders + 1) + "transport.protocol=uec" + kNoControl)
                              .run(incast(senders, 4096_B * 100));
  CHECK(outcome.status == Status::kCompleted);
  CHECK(total(outcome.ports, &PortRecord::drops) == 0);
  CHECK(total(outcome.ports, &PortRecord::trims) > 0);
  if (senders == 4) {
    CHECK(total(outcome.flows, &FlowRecord::retransmits) ==
          total(outcome.ports, &PortRecord::trims));
    CHECK(last_ack(outcome) < (83'600_ps * 400).scaled(1.1) + 4_us);
  }
}

TEST_CASE("Classes share a port by weight or by strict priority") {
  const HostId second_sender = GENERATE(2, 1);  // the switch's port, or one NIC's
  const std::vector<Send> sends{{1, 0, 8_MB, {}, 0}, {second_sender, 0, 8_MB, {}, 1}};
  const auto settings = star(3) + kNoControl;
  const double alone = (83'560_ps).real() * 8e6 / 4096;
  const auto first_done = [&](const std::string& scheduling) {
    const Outcome outcome = Rig(settings + scheduling).run(sends);
    CHECK((last_ack(outcome) - 4_us).real() == Approx(2 * alone).epsilon(0.002));
    return (flow_of(outcome, 1).end - 4_us).real() / alone;
  };
  CHECK(first_done("classes.scheduling=strict") == Approx(1).epsilon(0.005));
  CHECK(first_done("classes.weights=[1, 3]") == Approx(4.0 / 3).epsilon(0.005));
  CHECK(first_done("classes.scheduling=weighted") == Approx(2).epsilon(0.005));
}

TEST_CASE("A class that no job uses takes no buffer") {
  std::vector<Send> sends = incast(4, 2_MB);
  const Rig rig(star(5) + kNoControl + "switch.buffer_per_port=256KiB");
  const Outcome usual = rig.run(sends);
  for (Send& send : sends) send.traffic_class = 3;
  CHECK(rig.run(sends).ports[rig.port_to(0)].peak_queue == usual.ports[rig.port_to(0)].peak_queue);
}

TEST_CASE("Senders in step with a full port do not shut out another") {
  const Time start = GENERATE(1000'400_ns, 1000'800_ns, 1001'100_ns);
  const Outcome outcome = Rig(star(4) + "topology.link_rate=25G" + "transport.protocol=lossy_roce" +
                              kNoControl + "time_limit=100ms")
                              .run({{2, 0, 1_GiB}, {3, 0, 1_GiB}, {1, 0, 4096_B, start}});
  CHECK(flow_of(outcome, 2).end != kNever);
}

TEST_CASE("A starved class waits, and does not fail") {
  const Outcome outcome = Rig(star(3) + "topology.link_rate=1G" + "transport.protocol=uec" +
                              "classes.scheduling=strict")
                              .run({{1, 0, 40_MB, {}, 1}, {2, 0, 1_MB, 1_ms, 0}});
  CHECK(outcome.status == Status::kCompleted);
}

TEST_CASE("A pause stops only its own class") {
  const auto slowdown_in_class = [](int traffic_class) {
    std::vector<Send> sends = incast(4, 8_MB);
    sends.push_back({1, 5, 1_MB, 100_us, traffic_class});
    const Outcome outcome = Rig(star(6) + kNoControl + "switch.buffer_per_port=400KB").run(sends);
    const FlowRecord& victim = flow_of(outcome, 4);
    return (victim.end - victim.start) / victim.alone;
  };
  CHECK(slowdown_in_class(0) > 3);
  CHECK(slowdown_in_class(1) < 1.5);  // it leaves host 1's other flow its quarter of the link
}

TEST_CASE("A chip's buffer is counted in cells, and so may its thresholds be") {
  const Rig rig(star(3) + "switch.preset=tomahawk5" + "ecn.kmin=100cells" + kNoControl);
  const Outcome outcome = rig.run(incast(2, 4096_B * 100));
  CHECK(outcome.ports[rig.port_to(0)].peak_queue == 254_B * 17 * 100);
  CHECK(outcome.thresholds[rig.port_to(0)].kmin == 25'400_B);
  CHECK_THROWS_WITH(Rig(star(3) + "ecn.kmin=100cells").run({}), says("set switch.cell"));
}

TEST_CASE("Small packets in large cells lose nothing at the computed headroom") {
  const Outcome outcome = Rig(star(5) + "switch.cell=254" + "transport.mtu=196" + "pfc.xoff=20KB" +
                              "switch.buffer_per_port=340KB" + kNoControl)
                              .run(incast(4, 400_KB));
  CHECK(total(outcome.ports, &PortRecord::pauses_sent) > 0);
  CHECK(total(outcome.ports, &PortRecord::drops) == 0);
}

TEST_CASE("A fixed window limits a flow to that much for each round trip, whatever ack_every is") {
  const Outcome outcome = Rig(star(2) + "transport.window=4096" + "transport.ack_every=1000")
                              .run({{0, 1, 4096_B * 50}});
  CHECK(last_ack(outcome) == (83'560_ps * 2 + 1'720_ps * 2 + 4_us) * 50);
}

TEST_CASE("Balanced paths finish a permutation near line rate, where ECMP collides") {
  const std::string balancer = GENERATE("ecmp", "spray", "adaptive", "pinned");
  CAPTURE(balancer);
  const Outcome outcome =
      Rig(fat_tree(8) + ("routing.load_balancing=" + balancer)).run(shift(128, 37, 8_MiB));
  const double slowdown = last_ack(outcome) / outcome.flows[0].alone;
  CHECK(total(outcome.flows, &FlowRecord::retransmits) == 0);
  if (balancer == "ecmp") {
    CHECK(slowdown > 2.5);
  } else {
    CHECK(slowdown < 1.25);
  }
}

TEST_CASE("Without salts, both tiers choose alike and most cores idle") {
  const Rig salted(fat_tree(8));
  const Rig unsalted(fat_tree(8) + "routing.salted=false");
  CHECK(cores_used(salted, salted.run(shift(128, 64, 1_B))) == 16);
  CHECK(cores_used(unsalted, unsalted.run(shift(128, 64, 1_B))) == 4);
}

TEST_CASE("More connections a peer spread a flow over more paths") {
  const auto time_with = [](int connections) {
    return last_ack(Rig(fat_tree(8) + fmt::format("transport.connections_per_peer={}", connections))
                        .run(shift(128, 37, 1_MiB)));
  };
  CHECK(time_with(16) < time_with(1).scaled(0.7));
}

TEST_CASE("A flowlet keeps its port until a gap, and then takes the emptier one") {
  const Rig rig({"topology.kind=leaf_spine", "topology.leaves=2", "topology.spines=4",
                 "topology.hosts_per_leaf=4", "routing.load_balancing=flowlet"});
  const Outcome outcome = rig.run(shift(8, 4, 4096_B * 100));
  for (const FlowRecord& flow : outcome.flows) CHECK(flow.end - flow.start < flow.alone + 200_ns);
}

TEST_CASE("A listed path is the one taken") {
  const auto settings = fat_tree(8) + "routing.load_balancing=pinned";
  const Rig rig(settings + "routing.paths=[[host0, spine2, core9, host100]]");
  const Outcome outcome = rig.run({{0, 100, 1_MB}});
  REQUIRE(outcome.crossings.size() == 6);
  const PortId from_core = outcome.crossings[3].port;
  CHECK(rig.fabric.node_name(rig.fabric.ports[from_core].node) == "core9");
  CHECK(outcome.ports[from_core].data_packets == 245);
  CHECK_THROWS_WITH(rig.run({{0, 101, 1_MB}}), says("open 0 connection"));
}

TEST_CASE("Go-back-N pays for reordering, if the user asks for it") {
  const Outcome outcome = Rig(fat_tree(8) + "routing.load_balancing=spray" +
                              "transport.loss_recovery=go_back_n" + "transport.timeout=100us")
                              .run(shift(128, 37, 100_KB));
  CHECK(outcome.status == Status::kCompleted);
  CHECK(total(outcome.flows, &FlowRecord::retransmits) > 1000);
}

TEST_CASE("A combination that makes no sense is refused with the reason") {
  const auto [first, second, reason] = GENERATE(table<std::string, std::string, std::string>({
      {kInfiniBand, "pfc.enabled=true", "uses credits"},
      {kInfiniBand, "routing.load_balancing=spray", "no entropy"},
      {kInfiniBand, "switch.trimming=true", "is not infiniband"},
      {"switch.trimming=true", "pfc.enabled=true", "nothing to trim"},
      {"transport.protocol=uec", "transport.loss_recovery=go_back_n", "needs selective_repeat"},
  }));
  CHECK_THROWS_WITH(Rig(star(2) + kNoControl + first + second).run({}), says(reason));
}

}  // namespace fabricsim
