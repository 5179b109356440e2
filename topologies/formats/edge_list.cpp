#include "topologies/formats/edge_list.hpp"

#include <fmt/core.h>

#include "topologies/formats/link_checks.hpp"

namespace fabricsim {
namespace {

enum EdgeColumn : std::uint8_t { kOne, kOther, kRate, kDelay, kLoss };

constexpr TableColumn kEdgeColumns[] = {
    {"a src source from node1 u"},
    {"b dst destination to node2 v"},
    {"rate bandwidth speed bw"},
    {"delay latency"},
    {"loss error error_rate loss_rate", TableColumn::kDefaulted}};

}  // namespace

EdgeList::EdgeList(TextFile& file)
    : TableReader(file, kEdgeColumns, {"a b rate delay loss"}), file_(&file) {}

EdgeList::Edge EdgeList::next_edge(std::int64_t number, std::int64_t links, std::int64_t nodes) {
  next_row("link", number, links);
  const auto node = [&](EdgeColumn end) {
    return static_cast<NodeId>(file_->to_integer(cell(end), "a link's node", 0, nodes - 1));
  };
  std::string rate = cell(kRate);
  if (parse_number<double>(rate)) rate += "bps";  // as in ns-3
  const std::string loss = cell(kLoss);
  return {node(kOne),
          node(kOther),
          {file_->parsed(parse_link_rate, rate), file_->parsed(parse_link_delay, cell(kDelay)),
           loss.empty() ? 0 : file_->to_real(loss, "a link's loss rate")}};
}

// HPCC's own sample goes on with links to nodes that it does not count.
std::vector<std::string> EdgeList::finish(std::int64_t links, std::int64_t nodes) {
  return notes([&] {
    const auto is_node = [&](EdgeColumn end) {
      return parse_number<double>(text(end)).value_or(nodes) < static_cast<double>(nodes);
    };
    if (!is_node(kOne) || !is_node(kOther) || !is_number(text(kRate))) return;
    throw file_->error(fmt::format(
        "this link is beyond the {} that the file counts; raise the count, or remove the row",
        links));
  });
}

void EdgeList::connect(Graph& graph, const Edge& edge) const {
  try {
    add_checked_link(graph, edge.one, edge.other, edge.link);
  } catch (const InputError& problem) {
    throw file_->error(problem.what());
  }
}

}  // namespace fabricsim
