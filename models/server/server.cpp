#include "models/server/server.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "sim/errors.hpp"

namespace fabricsim {
namespace {

constexpr std::uint32_t kFlowsAnnounced = 64;

}  // namespace

Server::Server(ServerContext& context, std::uint32_t index) : context_(context), index_(index) {
  const Fabric& fabric = context.network.fabric;
  first_port_ = fabric.first_port[index * fabric.gpus_per_server];
  const PortId end_port = fabric.first_port[(index + 1) * fabric.gpus_per_server];
  nics_.reserve(end_port - first_port_);
  for (PortId port = first_port_; port < end_port; ++port) {
    nics_.emplace_back(context.nic, port, static_cast<NicClient&>(*this));
    if (SlowReceiver::is_always_needed(nics_.back(), context.nic))
      slow_receivers_.emplace_back(nics_.back(), context.nic);
  }
  if (fabric.scale_up && fabric.gpus_per_server > 1) {
    scale_up_ = std::make_unique<ScaleUpSwitch>(*fabric.scale_up, fabric.gpus_per_server,
                                                context.network.wire.mtu);
  }
}

RankSeat& Server::seat(std::uint32_t job, RankId rank, HostId host,
                       std::unique_ptr<RankProgram> program) {
  seats_.push_back(std::make_unique<RankSeat>(*this, job, rank, host, std::move(program)));
  events_.push(Time(), Start{seats_.back().get()});
  return *seats_.back();
}

Time Server::run(PacketInbox& inbox, PacketOutbox& outbox) {
  outbox_ = &outbox;
  for (const SortKey& key : inbox.keys()) nics_[0].prefetch_for(PacketInbox::event(key));
  inbox.sort_by_time([](const Packet& packet) { return packet.ingress; });
  for (const SortKey& key : inbox.keys()) {
    Packet& packet = PacketInbox::event(key);
    if (next_event() <= packet.time) run_events(packet.time);
    now_ = packet.time;
    if (slow_receivers_.empty() || !is_held_back(packet))
      nics_[packet.ingress].receive(packet, outbox);
  }
  const Time last = inbox.window().last();
  if (next_event() <= last) run_events(last);
  Time next = next_event();
  for (Nic& nic : nics_) {
    nic.catch_up(last, outbox);
    next = std::min(next, nic.next_work());
  }
  return next;
}

void Server::run_events(Time until) {
  for (Time next = next_event(); next <= until; next = next_event()) {
    now_ = next;
    if (events_.next_time() == next) {
      std::visit([this](const auto& event) { this->handle(event); }, events_.pop());
    } else if (scale_up_ && scale_up_->next_time() == next) {
      if (const auto arrival = scale_up_->step())
        events_.push(arrival->time, Crossed{arrival->transfer});
    } else {
      std::ranges::min_element(slow_receivers_, {}, &SlowReceiver::next_time)->step(*outbox_);
    }
  }
}

void Server::add_fault(HostId host, const SlowSpell& spell) {
  const Network& network = context_.network;
  for (PortId port = network.fabric.first_port[host]; port < network.fabric.first_port[host + 1];
       ++port) {
    const auto known = std::ranges::find(slow_receivers_, &nic(port), &SlowReceiver::nic);
    (known != slow_receivers_.end() ? *known
                                    : slow_receivers_.emplace_back(nic(port), context_.nic))
        .add(spell);
  }
}

bool Server::is_held_back(const Packet& packet) {
  const auto receiver =
      std::ranges::find(slow_receivers_, &nics_[packet.ingress], &SlowReceiver::nic);
  return receiver != slow_receivers_.end() && receiver->holds(packet, *outbox_);
}

Time Server::straggling(HostId host) const {
  Time delay;
  for (const auto& [straggler, spell] : stragglers_) {
    if (straggler == host && spell.start <= now_ && now_ < spell.end) delay += spell.delay;
  }
  return delay;
}

void Server::handle(const Start& start) { start.seat->program->start(*start.seat); }

void Server::handle(const Wake& wake) { wake.seat->program->woken(wake.token); }

void Server::handle(const Receive& receive) { receive.seat->program->received(receive.message); }

void Server::wake_at(RankSeat& seat, Time time, std::uint64_t token) {
  events_.push(std::max(time, now_), Wake{&seat, token});
}

std::uint32_t Server::open_flow(RankSeat& sender, RankId peer, std::uint32_t channel) {
  const Network& network = context_.network;
  RankSeat* const receiver = context_.seats[sender.job][peer];
  const auto index = static_cast<std::uint32_t>(flows_.size());
  flows_.push_back(
      {.sender = &sender,
       .receiver = receiver,
       .channel = channel,
       .way = Way::between(network.fabric, network.routes, sender.host, receiver->host),
       .start = now_});
  if (flows_.back().way.uses_nic) open_connections(flows_.back(), index);
  return index;
}

void Server::open_connections(Flow& flow, std::uint32_t index) {
  const Network& network = context_.network;
  std::vector<Endpoints> ports = network.routes.endpoints(flow.way.relay, flow.receiver->host);
  if (ports.empty()) {
    throw InputError(fmt::format("no route leads from {} to {}",
                                 network.fabric.node_name(flow.sender->host),
                                 network.fabric.node_name(flow.receiver->host)));
  }
  if (context_.live_ports) {
    // If none is live they all stay, and the connection fails as a real one would.
    const auto live = context_.live_ports->endpoints(flow.way.relay, flow.receiver->host);
    if (!live.empty()) ports = live;
  }
  flow.stripes = ports.size() * context_.nic.transport.connections_per_peer;
  flow.first_connection = context_.nic.connections.add(flow.stripes);
  const RandomStream entropy(network.seed, "entropy");
  for (std::uint32_t stripe = 0; stripe < flow.stripes; ++stripe) {
    const ConnectionKey key{flow.sender->job, flow.sender->rank, flow.receiver->rank, flow.channel,
                            stripe};
    const Endpoints endpoints = ports[stripe % ports.size()];
    auto& [sending, receiving] = context_.nic.connections[flow.first_connection + stripe];
    receiving.key = key;
    receiving.stripes = flow.stripes;
    receiving.reply_to = network.routes.address_of(endpoints.source);
    sending.flow = index;
    sending.endpoints = endpoints;
    sending.destination = network.routes.address_of(endpoints.destination);
    sending.traffic_class = context_.job_classes[key.job];
    sending.lane = network.first_lane(sending.traffic_class);
    RandomStream draws = entropy.of(key.hash());
    sending.entropy = planned_entropy(context_.planned_entropy, key).value_or(draws.next());
    sending.entropy_source = network.balancer.entropy_source(draws);
    nics_[endpoints.source - first_port_].open(flow.first_connection + stripe);
  }
  if (flows_announced_++ < kFlowsAnnounced) context_.opened_flows.post({index_, index});
}

void Server::send(std::uint32_t index, std::uint32_t tag, Bytes size) {
  Flow& flow = flows_[index];
  ++flow.messages;
  flow.size += size;
  const Transfer transfer{index, size, {.message_sent = now_, .message_size = size, .tag = tag}};
  if (!flow.way.uses_nic && !flow.way.uses_scale_up) {
    events_.push(now_, Crossed{transfer});
    return;
  }
  const HostStack& stack = context_.stack;
  const Time ready = now_ + (flow.way.uses_nic ? stack.send_latency : stack.scale_up_latency) +
                     straggling(flow.sender->host);
  if (ready == now_ && flow.last_dispatch < now_) {
    handle(Dispatch{transfer});
  } else {
    // It must not overtake a message that a straggler is still holding.
    flow.last_dispatch = std::max(flow.last_dispatch, ready);
    events_.push(flow.last_dispatch, Dispatch{transfer});
  }
}

void Server::handle(const Dispatch& transfer) {
  const Flow& flow = flows_[transfer.flow];
  if (!flow.way.uses_scale_up) {
    post_to_nics(transfer);
    return;
  }
  const Fabric& fabric = context_.network.fabric;
  const HostId to = flow.way.uses_nic ? flow.way.relay : flow.receiver->host;
  scale_up_->post(fabric.rail_of(flow.sender->host), fabric.rail_of(to), transfer,
                  flow.way.uses_nic, now_);
}

void Server::handle(const Crossed& transfer) {
  Flow& flow = flows_[transfer.flow];
  if (flow.way.uses_nic) {
    post_to_nics(transfer);
    return;
  }
  flow.delivered_locally += transfer.size;
  delivered_locally_ += transfer.size;
  handle(Receive{flow.receiver, {flow.sender->rank, flow.channel, transfer.segment.tag}});
  complete(transfer.flow, transfer.segment);
}

// Whole packets, as evenly as they go. Every stripe ends every message, if need be with an empty
// packet, so that the receiver can tell a message's end by counting.
void Server::post_to_nics(const Transfer& transfer) {
  const Flow& flow = flows_[transfer.flow];
  const Bytes mtu = context_.network.wire.mtu;
  Bytes left = transfer.size;
  for (std::uint32_t stripe = 0; stripe < flow.stripes; ++stripe) {
    const Bytes size = std::min(left, mtu * pieces(left, mtu * (flow.stripes - stripe)));
    left -= size;
    if (size == 0_B && !transfer.segment.ends_message) continue;
    const ConnectionId id = flow.first_connection + stripe;
    nics_[context_.nic.connections[id].sending.endpoints.source - first_port_].post(
        id, transfer.segment, size, now_, *outbox_);
  }
}

void Server::message_arrived(ConnectionId id, std::uint32_t tag) {
  const ConnectionTable& connections = context_.nic.connections;
  Connection::ReceivingEnd& end = connections[id].receiving;
  ++end.messages_received;
  const ConnectionId first = id - end.key.stripe;
  for (ConnectionId other = first; other < first + end.stripes; ++other) {
    if (connections[other].receiving.messages_received < end.messages_received) return;
  }
  const Receive receive{context_.seats[end.key.job][end.key.destination_rank],
                        {end.key.source_rank, end.key.channel, tag}};
  if (context_.stack.receive_latency == Time()) {
    handle(receive);
  } else {
    events_.push(now_ + context_.stack.receive_latency, receive);
  }
}

void Server::message_acknowledged(ConnectionId id, const Segment& segment) {
  const ConnectionTable& connections = context_.nic.connections;
  Connection::SendingEnd& end = connections[id].sending;
  ++end.messages_acknowledged;
  const Flow& flow = flows_[end.flow];
  for (std::uint32_t stripe = 0; stripe < flow.stripes; ++stripe) {
    const Connection& other = connections[flow.first_connection + stripe];
    if (other.sending.messages_acknowledged < end.messages_acknowledged) return;
  }
  complete(end.flow, segment);
}

void Server::complete(std::uint32_t index, const Segment& segment) {
  Flow& flow = flows_[index];
  ++flow.messages_acknowledged;
  flow.end = now_;
  if (context_.logs_messages) {
    messages_.push_back({index, segment.message_size, segment.message_sent, now_});
  }
  flow.sender->program->acknowledged({flow.receiver->rank, flow.channel, segment.tag});
}

void Server::first_throttled(ConnectionId id) {
  context_.throttled_flows.post({index_, context_.nic.connections[id].sending.flow});
}

void Server::ran_out_of_retries(ConnectionId id, Time now) {
  context_.failures.post({now, {index_, context_.nic.connections[id].sending.flow}});
}

PortRecord Server::port_record(PortId port, Time now) const {
  const Nic& nic = nics_[port - first_port_];
  const auto slow = std::ranges::find(slow_receivers_, &nic, &SlowReceiver::nic);
  return {.wire_bytes = nic.transmitter().wire_bytes,
          .data_packets = nic.transmitter().data_packets,
          .pauses_sent = slow == slow_receivers_.end() ? 0 : slow->pauses_sent(),
          .paused = nic.paused_by(now)};
}

Bytes Server::acknowledged() const {
  Bytes total = delivered_locally_;
  for (const Nic& nic : nics_) total += nic.acknowledged();
  return total;
}

}  // namespace fabricsim
