#include <algorithm>

#include "sim/text/text_file.hpp"
#include "tests/support/built_fabric.hpp"
#include "tests/support/catch.hpp"
#include "topologies/formats/graph_export.hpp"
#include "topologies/graph.hpp"

namespace fabricsim {
namespace {

BuiltFabric read(const std::string& format, const std::string& text, const std::string& keys = "") {
  return BuiltFabric("file format=" + format + " path=" + ScratchFile(text).path + " " + keys);
}

std::vector<std::string> wiring(const Fabric& fabric) {
  std::vector<std::string> ports;
  ports.reserve(fabric.ports.size());
  for (const Port& port : fabric.ports) {
    ports.push_back(fabric.port_name(port.peer_port) + exact_text(port.rate) +
                    exact_text(port.delay));
  }
  return ports;
}

TEST_CASE("An HPCC topology keeps its numbers and its parallel links", "[topo]") {
  const BuiltFabric built = read("hpcc",
                                 "4 2 4\n0 2\n1 0 100Gbps 0.001ms 0\n3 2 25Gbps 500ns 0.001\n"
                                 "0 2 100Gbps 1us 0\n2 0 100Gbps 1us 0\n9 9 uncounted, and prose",
                                 "loss=0.25");
  const Fabric& fabric = built.fabric;
  CHECK(fabric.hosts == 2);
  CHECK(fabric.host_numbered(3) == 1);
  CHECK_FALSE(fabric.host_numbered(2));
  CHECK_FALSE(fabric.host_numbered(4));
  CHECK(fabric.port_name(1) == "host3:0 -> leaf2");
  CHECK(fabric.ports[0].delay == 1_us);
  CHECK(fabric.ports[1].rate == 25_Gbps);
  CHECK(fabric.ports[0].loss == 0.25);
  CHECK(fabric.ports[1].loss == 0.001);
  CHECK(built.routes->table(2)->next_hops(built.routes->address_of(1)).size() == 2);
}

TEST_CASE("SimAI's NVSwitches become the servers' scale-up switch", "[topo]") {
  const auto servers = [](const std::string& last) {
    return read(
        "simai",
        "8 2 3 1 10 A100\n4 5 6 7\n0 7 100Gbps 1us 0\n1 7 100Gbps 1us 0\n2 7 100Gbps 1us 0\n"
        "3 7 100Gbps 1us 0\n0 4 800Gbps 25ns 0\n4 1 800Gbps 25ns 0\n2 5 400Gbps 25ns 0\n"
        "2 6 400Gbps 25ns 0\n3 5 400Gbps 25ns 0\n" +
            last);
  };
  const Fabric fabric = servers("3 6 400Gbps 0.000025ms 0").fabric;
  CHECK(fabric.servers() == 2);
  CHECK(fabric.port_name(3) == "host3:0 -> leaf7");
  CHECK(fabric.switches() == 1);
  CHECK(fabric.scale_up.value_or(ScaleUp()).rate == 800_Gbps);
  CHECK(fabric.scale_up.value_or(ScaleUp()).delay == 50_ns);
  CHECK_THROWS_WITH(servers("3 4 400Gbps 25ns 0"), says(":12: this NVSwitch would join two"));
  CHECK_THROWS_WITH(servers("3 6 100Gbps 25ns 0"), says("GPU 3 has 500Gbps"));
  CHECK_THROWS_WITH(servers(""), says("ends before link 10"));
}

TEST_CASE("An htsim topology is the fat-tree that its tiers describe", "[topo]") {
  const auto tree = [](const std::string& core) {
    const std::string tier = "Downlink_speed_Gbps 400\nDownlink_Latency_ns 1000\n";
    return read("htsim",
                "# k = 4\nNodes 16\nTIERS 3\nPodsize 4\nTier 0\nRadix_Down 2\nRadix_Up 2\n" + tier +
                    "Tier 1\nRadix_Down 2\nRadix_Up 2\n" + tier + "Tier 2\n" + tier + core)
        .fabric;
  };
  const auto tiers = [](const Fabric& fabric, int tier) {
    return std::ranges::count(fabric.nodes, tier, &Node::tier);
  };
  const Fabric plain = tree("Radix_Down 4");
  CHECK(plain.ports.size() == 96);
  CHECK(tiers(plain, 2) == 8);
  CHECK(tiers(plain, 3) == 4);
  for (const Port& port : plain.ports_of(plain.hosts)) {  // a core, with a link to each pod
    CHECK(plain.nodes[port.peer].group == plain.index_of(plain.ports[port.peer_port].peer_port));
  }
  CHECK(tiers(tree("Radix_Down 8\nBundle 2"), 3) == 2);
  const Fabric slow = tree("Radix_Down 4\nSwitch_Latency_ns 300");
  CHECK(std::ranges::count(slow.ports, 1150_ns, &Port::delay) == 32);
  CHECK_THROWS_WITH(tree("Radix_Down 5"), says(":18: radix_down must be 4"));
  CHECK_THROWS_WITH(tree("Radix_Dwn 4"), says("the nearest is 'radix_down'"));
  CHECK_THROWS_WITH(tree(""), says("tier 2 lacks radix_down"));
}

TEST_CASE("No route passes through a host", "[topo]") {
  const std::string link = " 100Gbps 1us 0\n";
  const BuiltFabric built =
      read("hpcc", "5 2 4\n3 4\n0 3" + link + "1 3" + link + "1 4" + link + "2 4" + link);
  CHECK(built.routes->endpoints(0, 2).empty());
  REQUIRE(built.routes->endpoints(2, 1).size() == 1);
  CHECK(built.fabric.port_name(built.routes->endpoints(2, 1)[0].destination) == "host1:1 -> leaf4");
}

TEST_CASE("A bad HPCC topology is refused at its line", "[topo]") {
  const auto [links, message] = GENERATE(table<std::string, std::string>({
      {"", ":3: the file ends before link 2 of 2"},
      {"1 3 100Gbps 1us 0", ":4: a link's node must be from 0 to 2"},
      {"1 2 100 1us 0", ":4: "},
      {"1 2 0Gbps 1us 0", ":4: a link's rate must be from"},
      {"1 2 100Gbps 1us 1.5", ":4: a link's loss rate must be"},
      {"1 0 100Gbps 1us 0", ":4: a link joins hosts 1 and 0"},
      {"2 2 100Gbps 1us 0", ":4: a link joins node 2 to itself"},
      {"0 2 100Gbps 1us 0", "host1 has no link"},
  }));
  CHECK_THROWS_WITH(read("hpcc", "3 1 2\n2\n0 2 100Gbps 1us 0\n" + links), says(message));
}

TEST_CASE("GraphML reads back as the same fabric, and DOT has every link", "[topo]") {
  const BuiltFabric built(GENERATE(
      "fat_tree k=4 uplink_rate=800Gbps uplink_delay=250ns", "torus dimensions=2,3 loss=0.00001",
      "rail_optimized servers=3 gpus_per_server=2 scale_up=nvlink5 dual_homed=true",
      "dragonfly_plus leaves_per_group=2 gpus_per_server=2 scale_up=none"));
  const Fabric& fabric = built.fabric;
  const BuiltFabric again = read("graphml", graphml_text(built.settings.build_graph()));
  CHECK(wiring(again.fabric) == wiring(fabric));
  CHECK(again.fabric.ports.back().loss == fabric.ports.back().loss);
  CHECK(again.fabric.gpus_per_server == fabric.gpus_per_server);
  CHECK(again.fabric.scale_up.value_or(ScaleUp()).rate == fabric.scale_up.value_or(ScaleUp()).rate);
  CHECK(again.routes->relay(0, 5) == built.routes->relay(0, 5));

  const std::string dot = dot_text(built.settings.build_graph());
  CHECK(std::ranges::count(dot, '-') == std::ssize(fabric.ports));
  CHECK_THAT(dot, says("[label=\"leaf1\", shape=box]"));
}

TEST_CASE("GraphML from elsewhere needs only kinds, rates and delays", "[topo]") {
  const auto document = [](const std::string& direction, const std::string& elements) {
    return R"(<graphml><key id="k" for="node" attr.name="Kind"><default>host</default></key>
        <key id="r" for="edge" attr.name="rate"/><graph edgedefault=")" +
           direction + R"(">
        <node id="a"/><node id="s"><data key="k">Switch</data></node><node id="b"/>
        <edge source="a" target="s"><data key="r"> 25 Gbps </data></edge>)" +
           elements + "</graph></graphml>";
  };
  const std::string text = document("undirected", R"(<edge source="s" target="b"/>)");
  const Fabric fabric = read("graphml", text, "link_rate=100Gbps link_delay=2us").fabric;
  CHECK(fabric.ports[0].rate == 25_Gbps);
  CHECK(fabric.ports[1].rate == 100_Gbps);
  CHECK(fabric.ports[1].delay == 2_us);

  CHECK_THROWS_WITH(read("graphml", text, "link_delay=2us"),
                    says(":4: <edge>: give it the attribute rate"));
  CHECK_THROWS_WITH(read("graphml", document("undirected", ""), "link_rate=1Gbps link_delay=1us"),
                    says("no effect"));
  CHECK_THROWS_WITH(read("graphml", document("directed", "")), says("directed"));
  CHECK_THROWS_WITH(read("graphml", document("undirected", "<node id=>")),
                    says(":4: this is not XML"));
  CHECK_THROWS_WITH(
      read("graphml", document("undirected", R"(<edge source="s" target="z"/>)"), "link_delay=1us"),
      says("its target is 'z'"));
  CHECK_THROWS_WITH(read("graphml", document("undirected", R"(<node id="a"/>)")), says("same id"));
  CHECK_THROWS_WITH(read("graphml", "<svg/>"), says("this is not GraphML"));
}

}  // namespace
}  // namespace fabricsim
