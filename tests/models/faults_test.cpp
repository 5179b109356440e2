#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "tests/support/catch.hpp"
#include "tests/support/rig.hpp"

namespace fabricsim {
namespace {

const std::vector<std::string> kTwoSpines{"topology.kind=leaf_spine", "topology.leaves=2",
                                          "topology.spines=2", "topology.hosts_per_leaf=2"};

std::vector<std::string> with_fault(std::vector<std::string> settings,
                                    const std::vector<std::string>& keys) {
  for (const std::string& key : keys) settings.push_back("fault.0." + key);
  return settings;
}

// Host 0's link loses what arrives within a nanosecond of `time`.
std::vector<std::string> blink(const std::vector<std::string>& settings, Time time) {
  return with_fault(settings,
                    {"kind=link_down", "link=[host0, leaf0]", "start=" + exact_text(time - 1_ns),
                     "duration=2ns", "reroute_delay=never"});
}

// When the first or last packet of a kind arrives over the link that `port` sends on.
Time arrival(const std::vector<std::string>& settings, const std::vector<Send>& sends, PortId port,
             PacketKind kind, std::uint32_t sequence) {
  for (const PacketEvent& event :
       Rig(settings + fmt::format("trace.packets=[{}]", port)).run(sends).packet_events) {
    if (event.kind == kind && event.sequence == sequence)
      return event.time + 20_ps * (event.frame.count() + 20) + 1_us;
  }
  FAIL("no such packet was sent");
  return {};
}

}  // namespace

TEST_CASE("A lost last packet or last ACK is recovered by the timer") {
  const std::string recovery = GENERATE("go_back_n", "selective_repeat");
  const auto settings = star(2) + ("transport.loss_recovery=" + recovery) + "transport.timeout=1ms";
  const std::vector<Send> sends{{0, 1, 4096_B * 10}};
  const Time lost = GENERATE_REF(arrival(settings, sends, 0, PacketKind::kData, 9),
                                 arrival(settings, sends, 2, PacketKind::kAck, 10));
  const Outcome outcome = Rig(blink(settings, lost)).run(sends);
  CHECK(outcome.status == Status::kCompleted);
  CHECK(total(outcome.ports, &PortRecord::lost_on_link) == 1);
  CHECK(outcome.flows[0].timeouts == 1);
  CHECK(outcome.flows[0].delivered == sends[0].size);
  CHECK(last_ack(outcome) > 1_ms);
}

TEST_CASE("A lost packet costs a NAK's round trip, and a lost NAK a timeout") {
  const std::string recovery = GENERATE("go_back_n", "selective_repeat");
  const std::vector<Send> sends{{0, 1, 4096_B * 10}};
  auto settings = star(2) + ("transport.loss_recovery=" + recovery) + "transport.timeout=1ms";
  settings = blink(settings, arrival(settings, sends, 0, PacketKind::kData, 3));
  const Outcome naked = Rig(settings).run(sends);
  CHECK(naked.flows[0].timeouts == 0);
  CHECK(naked.flows[0].retransmits == (recovery == "go_back_n" ? 7 : 1));

  const Time nak = arrival(settings, sends, 2, PacketKind::kNak, 3);
  const Outcome outcome =
      Rig(settings + "fault.1.kind=lossy_link" + "fault.1.link=[host0, leaf0]" + "fault.1.loss=1" +
          ("fault.1.start=" + exact_text(nak)) + "fault.1.duration=1ps")
          .run(sends);
  CHECK(outcome.status == Status::kCompleted);
  CHECK(outcome.flows[0].timeouts == 1);
}

TEST_CASE("A lost resume costs the rest of one pause") {
  const auto settings =
      star(3) + kNoControl + "switch.buffer_per_port=200KB" + "transport.ack_every=60000";
  const std::vector<Send> sends{{0, 2, 1_MB}, {1, 2, 1_MB}};
  const Outcome outcome =
      Rig(blink(settings, arrival(settings, sends, 3, PacketKind::kPause, 0))).run(sends);
  CHECK(outcome.status == Status::kCompleted);
  CHECK(total(outcome.flows, &FlowRecord::retransmits) == 0);
  CHECK(outcome.ports[0].paused >= 1280_ps * 65535);
}

TEST_CASE("A link loses its share of frames") {
  const Outcome outcome = Rig(with_fault(star(2) + "transport.protocol=lossy_roce",
                                         {"kind=lossy_link", "link=[host0, leaf0]", "loss=0.01"}))
                              .run({{0, 1, 4096_B * 40'000}});
  CHECK(outcome.status == Status::kCompleted);
  const double expected = 0.01 * outcome.ports[0].data_packets;
  CHECK(outcome.ports[0].lost_on_link == Approx(expected).margin(3 * std::sqrt(expected)));
}

TEST_CASE("Routing goes round a dead link or switch after its delay, and comes back") {
  const auto part = GENERATE(std::vector<std::string>{"kind=link_down", "link=[leaf1, spine0]"},
                             std::vector<std::string>{"kind=switch_down", "switch=spine0"});
  const auto settings = with_fault(with_fault(kTwoSpines + "routing.load_balancing=spray" +
                                                  "transport.reorder_window=20us" + kNoControl,
                                              part),
                                   {"start=100us", "duration=200us", "reroute_delay=20us"});
  const Rig rig(settings);
  const Outcome outcome = rig.run({{0, 2, 25_MB}});
  CHECK(outcome.status == Status::kCompleted);
  CHECK(outcome.flows[0].delivered == 25_MB);
  REQUIRE_FALSE(outcome.drop_events.empty());
  CHECK(outcome.drop_events.front().time >= 100_us);
  CHECK(outcome.drop_events.back().time < 125_us);

  const Series& series = outcome.series;
  const auto uplink =
      row_of(series, series.throughput_gbps, rig.fabric.first_port[rig.fabric.hosts] + 2);
  const auto at = [&](Time time) {
    return uplink[static_cast<std::size_t>(time / series.interval)];
  };
  CHECK(at(310_us) == 0);
  CHECK(at(340_us) > 100);
}

TEST_CASE("A fault that never comes costs only a rare needless resend, however deep the queues") {
  const auto settings = fat_tree(4) + "topology.link_rate=25G" + "routing.load_balancing=spray";
  const Outcome outcome =
      Rig(with_fault(settings, {"kind=switch_down", "switch=core0", "start=100s"}))
          .run(incast(15, 2_MiB));
  CHECK(total(outcome.flows, &FlowRecord::retransmits) * 100 <
        total(outcome.flows, &FlowRecord::packets));
  CHECK(last_ack(outcome).real() ==
        Approx(last_ack(Rig(settings).run(incast(15, 2_MiB))).real()).epsilon(0.01));
}

TEST_CASE("A pinned path stays put when another link goes down") {
  const Rig rig(with_fault(kTwoSpines + "topology.spines=4" + "routing.load_balancing=pinned" +
                               "routing.paths=[[host0, spine1, host2]]",
                           {"kind=link_down", "link=[leaf0, spine0]", "reroute_delay=0us"}));
  const Outcome outcome = rig.run({{0, 2, 4096_B * 10}});
  CHECK(outcome.ports[outcome.crossings[1].port].data_packets == 10);
}

TEST_CASE("A fabric cut in two fails the run, and says so") {
  const std::string protocol = GENERATE("roce", "lossy_roce", "infiniband");
  const Outcome outcome =
      Rig(with_fault(kTwoSpines + "topology.spines=1" + ("transport.protocol=" + protocol),
                     {"kind=switch_down", "switch=spine0", "start=10us"}))
          .run({{0, 2, 1_MB}, {1, 0, 1_MB}});
  CHECK(outcome.status == Status::kFailed);
  CHECK_THAT(outcome.problems.at(0), says("from host0 to host2") && says("cut in two"));
  CHECK(flow_of(outcome, 1).end != kNever);
}

TEST_CASE("A slowed link runs at its new rate for just that long") {
  const auto settings = with_fault(
      star(2) + kNoControl,
      {"kind=slow_link", "link=[host1, leaf0]", "rate=100Gbps", "start=50us", "duration=100us"});
  const Outcome outcome = Rig(settings).run({{0, 1, 10_MB}});
  CHECK(in_microseconds(last_ack(outcome) - outcome.flows[0].alone) == Approx(75).margin(0.4));
}

TEST_CASE("A slow receiver's pauses spread to flows that never reach it") {
  const std::string protocol = GENERATE("roce", "infiniband");
  const auto settings = kTwoSpines + "topology.spines=1" + kNoControl +
                        ("transport.protocol=" + protocol) + "switch.buffer_per_port=300KB";
  const Rig rig(with_fault(settings, {"kind=slow_receiver", "host=2", "rate=10Gbps"}));
  const Outcome outcome = rig.run({{0, 2, 4_MB}, {1, 3, 1_MB, 100_us}});
  CHECK(total(outcome.ports, &PortRecord::drops) == 0);
  CHECK(outcome.ports[2].pauses_sent > 0);
  CHECK(flow_of(outcome, 0).end.real() ==
        Approx(transmission_time(4_MB, 10_Gbps).real()).epsilon(0.02));
  const FlowRecord& victim = flow_of(outcome, 1);
  CHECK((victim.end - victim.start) / victim.alone > 10);
}

TEST_CASE("A straggler sends late, while its fault lasts") {
  const Outcome outcome =
      Rig(with_fault(star(3), {"kind=straggler", "host=0", "delay=30us", "duration=50us"}))
          .run({{0, 1, 1_KB}, {2, 1, 1_KB}, {0, 2, 1_KB, 50_us}});
  const auto lateness = [&](int send) {
    return flow_of(outcome, send).end - flow_of(outcome, send).start - flow_of(outcome, send).alone;
  };
  CHECK(lateness(0) == 30_us);
  CHECK(lateness(1) == Time());
  CHECK(lateness(2) == Time());
}

TEST_CASE("A fault on a part that is not there is refused") {
  const auto run = [](const std::vector<std::string>& keys) {
    Rig(with_fault(kTwoSpines, keys)).run({});
  };
  CHECK_THROWS_WITH(run({"kind=switch_down", "switch=spin1"}), says("nearest name is 'spine1'"));
  CHECK_THROWS_WITH(run({"kind=link_down", "link=[leaf0, leaf1]"}), says("0 links join"));
  CHECK_THROWS_WITH(run({"kind=slow_link", "link=[leaf0, spine1]", "rate=800G"}),
                    says("must be below"));
}

}  // namespace fabricsim
