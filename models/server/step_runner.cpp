#include "models/server/step_runner.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "models/server/rank_seat.hpp"

namespace fabricsim {
namespace {

constexpr std::uint32_t kEveryStrand = ~0U;

}  // namespace

void StepRunner::join(const Participation& part, std::uint64_t token) {
  const std::uint32_t tag = part.call % kClearToSend | kOwnNumbers;
  Running& running = running_[tag];
  running.operation = part.operation;
  running.tag = tag;
  running.token = token;
  running.strands = part.operation->exchange->steps(part.member);
  wake_after(part.operation->exchange->launch, running, kEveryStrand);
}

void StepRunner::wake_after(Time delay, const Running& running, std::uint32_t strand) {
  seat_.wake_at(seat_.now() + delay, std::uint64_t{strand} << 32 | running.tag);
}

void StepRunner::woken(std::uint64_t token) {
  Running& running = running_[static_cast<std::uint32_t>(token)];
  if (token >> 32 != kEveryStrand) return advance(running, token >> 32);
  const auto strands = static_cast<std::uint32_t>(running.strands.size());
  running.unfinished = strands + 1;
  running.live_strands = strands;
  for (std::uint32_t strand = 0; strand < strands; ++strand) advance(running, strand);
  finish_part(running);
}

void StepRunner::advance(Running& running, std::uint32_t strand) {
  Steps& steps = running.strands[strand];
  while (steps.next()) {
    if (!perform(running, strand)) return;
  }
  --running.live_strands;
  release_if_all_rejoined(running);
  finish_part(running);
}

void StepRunner::release_if_all_rejoined(Running& running) {
  if (running.rejoined.size() < running.live_strands) return;
  for (const std::uint32_t strand : running.rejoined)
    wake_after(running.strands[strand].current().duration, running, strand);
  running.rejoined.clear();
}

// Starts the strand's current step, and says whether the next can follow at once.
bool StepRunner::perform(Running& running, std::uint32_t strand) {
  using enum Step::Action;
  const Step& step = running.strands[strand].current();
  if (step.action == kCompute) {
    if (step.duration > Time()) wake_after(step.duration, running, strand);
    return step.duration == Time();
  }
  if (step.action == kRejoin) {
    running.rejoined.push_back(strand);
    release_if_all_rejoined(running);
    return false;
  }

  const bool is_clearance = step.action == kClear || step.action == kAwaitClear;
  const Message message{running.operation->ranks[step.peer], step.channel_in(strand),
                        running.tag | (is_clearance ? kClearToSend : 0)};
  if (step.action == kClear) {
    seat_.send(message, 0_B);
    return true;
  }
  Peer& peer = running.peer(message);
  const std::int64_t messages = running.operation->exchange->framing.messages(step.carried);
  if (step.action != kSend) {
    const std::int64_t taken = std::min(messages, peer.arrived);
    peer.arrived -= taken;
    peer.awaited = messages - taken;
    peer.receiving_strand = strand;
    return peer.awaited == 0;
  }
  if (peer.unsent > 0) {
    peer.held_strand = strand;
    return false;
  }
  peer.unsent = messages;
  peer.unsent_size = step.carried;
  transmit(running, peer, message);
  if (peer.unsent > 0) ++running.unfinished;
  return true;
}

void StepRunner::transmit(const Running& running, Peer& peer, const Message& message) {
  const Framing& framing = running.operation->exchange->framing;
  for (; peer.unsent > 0 && peer.unacknowledged < framing.most_unacknowledged; --peer.unsent) {
    const Bytes payload = std::min(peer.unsent_size, framing.chunk);
    const Bytes size = framing.with_flags(payload);
    peer.unsent_size -= payload;
    ++peer.unacknowledged;
    seat_.send_framed(message, size, size - payload, framing.proxy_latency);
  }
}

void StepRunner::received(const Message& message) {
  Running& running = running_[message.tag & ~kClearToSend];
  Peer& peer = running.peer(message);
  if (peer.awaited == 0) {
    ++peer.arrived;
  } else if (--peer.awaited == 0) {
    advance(running, peer.receiving_strand);
  }
}

void StepRunner::acknowledged(const Message& message) {
  const auto found = running_.find(message.tag);  // never that of a clear-to-send
  if (found == running_.end()) return;
  Running& running = found->second;
  Peer& peer = running.peer(message);
  --peer.unacknowledged;
  if (peer.unsent == 0) return;
  transmit(running, peer, message);
  if (peer.unsent > 0) return;
  const std::optional<std::uint32_t> held = std::exchange(peer.held_strand, std::nullopt);
  if (held && perform(running, *held)) advance(running, *held);
  finish_part(running);
}

void StepRunner::finish_part(Running& running) {
  if (--running.unfinished > 0) return;
  const std::uint64_t token = running.token;
  running_.erase(std::uint32_t{running.tag});
  seat_.program->woken(token);
}

std::optional<std::string> StepRunner::waiting_for() const {
  for (const auto& [tag, running] : running_) {
    // The least key, so that the answer does not depend on the hash table's order.
    std::map<std::uint64_t, std::string_view> waits;
    running.peers.for_each([&](std::uint64_t key, const Peer& peer) {
      if (peer.unsent > 0) waits[key] = "an acknowledgement";
      if (peer.awaited > 0) waits[key] = "a message";
    });
    if (waits.empty()) continue;
    const auto& [key, what] = *waits.begin();
    return fmt::format("{} from rank {} in {}", what, static_cast<RankId>(key),
                       running.operation->exchange->name);
  }
  return std::nullopt;
}

}  // namespace fabricsim
