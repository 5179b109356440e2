// A group of ncclSend and ncclRecv calls. Each peer's data is cut into parts, which are dealt out
// to the channels. A channel serves a batch of parts at a time, once their receivers have cleared
// it to send. A plan without such channels posts every send at once.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "models/workloads/algorithm.hpp"
#include "sim/model.hpp"

namespace fabricsim {

class Direct final : public Algorithm {
 public:
  bool supports(Operation operation) const override {
    return operation == Operation::kAllToAll || operation == Operation::kSendReceive;
  }

  bool run_by_nccl() const override { return true; }

  Chunking chunking() const override { return Chunking::kSends; }

  std::uint32_t strands() const override { return std::max(plan().peer_channels, 1U); }

  Steps steps(Member me, std::uint32_t strand) const override {
    const std::vector<Part> parts = parts_on(strand);
    const std::size_t most = has_batches() ? nccl::kPeersInBatch : parts.size();
    for (std::size_t first = 0; first < parts.size(); first += most) {
      std::vector<Step> sends;
      std::vector<Step> receives;
      for (std::size_t index = first; index < std::min(first + most, parts.size()); ++index) {
        const auto [round, part] = parts[index];
        const Member to = peer(me, round, true);
        const Member from = peer(me, round, false);
        sends.push_back(Step::send(to, data(me, to).part(part, channels())).on(part));
        receives.push_back(Step::receive(from, data(from, me).part(part, channels())).on(part));
      }
      if (has_batches()) {
        for (const Step& step : receives) co_yield Step::clear(step.peer).on(step.channel);
        for (const Step& step : sends) co_yield Step::await_clear(step.peer).on(step.channel);
      }
      co_yield synchronise();
      // Chunk by chunk and peer by peer, which takes as many turns as the longest part needs.
      for (const std::vector<Step>* all : {&sends, &receives}) {
        for (std::int64_t turn = 0, turns = 1; turn < turns; ++turn) {
          for (const Step& whole : *all) {
            const std::int64_t count = has_batches() ? framing().messages(whole.data.size) : 1;
            turns = std::max(turns, count);
            if (turn >= count) continue;
            const Step step{whole.action, whole.peer, whole.data.part(turn, count)};
            if (step.sends()) co_yield Step::compute(copy_time(step.data.size));
            co_yield step.on(whole.channel);
          }
        }
      }
    }
  }

  void for_each_peer(Member me, std::uint32_t strand, const FlowVisitor& visit) const override {
    if (!has_batches()) return Algorithm::for_each_peer(me, strand, visit);
    for (const auto [round, part] : parts_on(strand)) {
      FlowDemand flow{
          .source = me, .destination = peer(me, round, true), .channel = part, .messages = 0};
      const Bytes size = data(me, flow.destination).part(part, channels()).size;
      add_parts(flow, size, framing().messages(size));
      visit(flow);
      visit({.source = me, .destination = peer(me, round, false), .channel = part});
    }
  }

  Seconds alpha_beta(const Costs& costs) const override {
    const Bytes part =
        Slice{0_B, to_all() ? largest_share() : call().size}.part(0, channels()).size;
    const Leg near{group().scale_up_link(), channels() * near_peers()};
    const Leg far{to_all() ? group().crowded(scale_out_link()) : scale_out_link(),
                  channels() * far_peers()};
    if (!has_batches()) return exchange_time(costs, near, far, part.real());

    const auto chunks = static_cast<double>(framing().messages(part));
    SendChannels sends{near, far, part.real() / chunks, chunks};
    for (std::uint32_t strand = 0; strand < strands(); ++strand) {
      const auto count = static_cast<double>(parts_on(strand).size());
      sends.most_parts = std::max(sends.most_parts, count);
      sends.channels += count > 0 ? 1 : 0;
    }
    sends.batches = std::ceil(sends.most_parts / nccl::kPeersInBatch);
    if (!call().shares.empty()) sends.evenness = call().size / (largest_share() * ranks() + 1_B);
    return send_channels_time(costs, sends);
  }

  // Without clear-to-send each member waits only for the one before, so delays average out round
  // the circle.
  Seconds period(const Costs& costs) const override {
    if (to_all() || has_batches() || group().server_count() == 1) return alpha_beta(costs);
    const LinkModel far = costs.on(group().ring_link());
    const double size = call().size.real();
    const double share = 1.0 * group().server_count() / ranks();
    const Seconds near = share < 1 ? costs.on(group().scale_up_link()).time(size) : 0;
    return std::max(costs.synchronisation + share * far.time(size) + (1 - share) * near,
                    far.serialisation(size) - costs.launch);
  }

  // In a send_recv only neighbours talk.
  LinkModel scale_out_link() const override {
    if (to_all()) return group().farthest_link();
    LinkModel longest;
    for (Member me = 0; me < ranks(); ++me) {
      const LinkModel link = group().link(me, (me + 1) % ranks());
      if (!link.within_server && link.latency >= longest.latency) longest = link;
    }
    return longest;
  }

 private:
  struct Part {
    std::uint32_t round;  // which says how far off the peer is
    std::uint32_t index;  // among that peer's, and so its connection
  };

  // NCCL sees the ranks as blocks of one width, none of which spans two servers. It visits the
  // blocks at distances 0, 1, 3, 6 and so on, modulo a power of two.
  void lay_out() override {
    for (const std::vector<Member>& server : group().servers()) {
      width_ = std::gcd(width_, static_cast<std::uint32_t>(server.size()));
      by_server_.insert(by_server_.end(), server.begin(), server.end());
    }
    if (width_ > nccl::kPeersInBatch) width_ = std::gcd(width_, nccl::kPeersInBatch);
    places_.resize(ranks());
    for (std::uint32_t place = 0; place < ranks(); ++place) places_[by_server_[place]] = place;
    const std::uint32_t blocks = ranks() / width_;
    for (std::uint32_t turn = 0, distance = 0; distances_.size() < blocks;) {
      if (distance < blocks) distances_.push_back(distance);
      distance = (distance + ++turn) % std::bit_ceil(blocks);
    }
  }

  Seconds copy_cost() const override {
    return has_batches() ? per_byte(*send_channel_rate(group())) / plan().protocol->copy_efficiency
                         : 0;
  }

  bool has_batches() const { return plan().peer_channels > 0; }

  bool to_all() const { return call().operation == Operation::kAllToAll; }

  // That share the busiest port of their kind.
  double near_peers() const {
    const std::uint32_t mates = group().largest_server() - 1;
    return to_all() && !group().is_mesh() ? mates : std::min(mates, 1U);
  }

  double far_peers() const {
    const std::uint32_t others = ranks() - group().smallest_server();
    return to_all() ? others : std::min(others, 1U);
  }

  // The peers of one block share their channels, unless the group is all in one server.
  std::vector<Part> parts_on(std::uint32_t strand) const {
    const std::uint32_t together = group().server_count() > 1 ? width_ : 1;
    std::vector<Part> parts;
    for (std::uint32_t round = 1; round < (to_all() ? ranks() : std::min(ranks(), 2U)); ++round) {
      const std::uint32_t first = round / together * channels();
      for (std::uint32_t part = 0; part < channels(); ++part) {
        if ((first + part) % strands() == strand) parts.push_back({round, part});
      }
    }
    return parts;
  }

  // Each starts with its own neighbour, so that the first packets do not meet at one receiver.
  Member peer(Member me, std::uint32_t round, bool ahead) const {
    const auto shifted = [ahead](std::uint32_t place, std::uint32_t by, std::uint32_t count) {
      return (ahead ? place + by : place + count - by) % count;
    };
    if (!to_all() || !has_batches()) return shifted(me, round, ranks());
    const std::uint32_t block =
        shifted(places_[me] / width_, distances_[round / width_], ranks() / width_);
    return by_server_[block * width_ + shifted(places_[me] % width_, round % width_, width_)];
  }

  Slice data(Member from, Member to) const {
    return to_all() ? share(call().homeward ? from : to) : buffer();
  }

  std::uint32_t width_ = 0;
  std::vector<Member> by_server_;
  std::vector<std::uint32_t> places_;  // of each member in that list
  std::vector<std::uint32_t> distances_;
};

template std::unique_ptr<Algorithm> create<Algorithm, Direct>();

}  // namespace fabricsim
