#include "topologies/formats/edge_list.hpp"

#include "topologies/formats/link_checks.hpp"

namespace fabricsim {
namespace {

enum EdgeColumn : std::uint8_t { kOne, kOther, kRate, kDelay, kLoss };

constexpr std::string_view kEdgeColumns[] = {"a src source from", "b dst destination to",
                                             "rate bandwidth speed", "delay latency",
                                             "loss error error_rate loss_rate"};

}  // namespace

EdgeList::EdgeList(TextFile& file) : CountedFile(file, {kEdgeColumns, kLoss}), file_(&file) {}

EdgeList::Edge EdgeList::next_edge(std::int64_t number, std::int64_t links, std::int64_t nodes) {
  next_row("link", number, links);
  const auto node = [&](EdgeColumn end) {
    return static_cast<NodeId>(file_->to_integer(cell(end), "a link's node", 0, nodes - 1));
  };
  const std::string loss = cell(kLoss);
  return {
      node(kOne),
      node(kOther),
      {file_->parsed(parse_link_rate, cell(kRate)), file_->parsed(parse_link_delay, cell(kDelay)),
       loss.empty() ? 0 : file_->to_real(loss, "a link's loss rate")}};
}

void EdgeList::connect(Graph& graph, const Edge& edge) const {
  try {
    add_checked_link(graph, edge.one, edge.other, edge.link);
  } catch (const InputError& problem) {
    throw file_->error(problem.what());
  }
}

}  // namespace fabricsim
