// A rank program that runs activities, such as collectives, any number at once.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "models/rank_program.hpp"
#include "models/workloads/steps.hpp"
#include "sim/containers/flat_map.hpp"

namespace fabricsim {

// How a send becomes messages.
struct Framing {
  Bytes chunk = kUnlimited;  // the most payload in one
  std::int64_t payload = 1;  // bytes of data in each `line` bytes sent
  std::int64_t line = 1;
  std::int64_t window = std::numeric_limits<std::int64_t>::max();  // unacknowledged messages a flow

  std::int64_t messages(Bytes size) const { return size <= chunk ? 1 : pieces(size, chunk); }

  Bytes with_flags(Bytes message) const {
    return payload == line ? message : Bytes(pieces(message * line, Bytes(payload)));
  }

  // Over all the messages of one send.
  Bytes sent(Bytes size) const {
    const std::int64_t full = messages(size) - 1;
    return full == 0 ? with_flags(size)
                     : with_flags(chunk) * full + with_flags(size - chunk * full);
  }
};

// One rank's share of an operation.
struct Activity {
  std::string_view name;  // for the timeline; it outlives the run, as `ranks` does
  std::uint32_t id = 0;   // the same on every member, and used once on each
  Bytes size;
  std::span<const RankId> ranks;  // of each member
  Framing framing;
  Time delay;                   // before the first step
  std::vector<Steps> channels;  // these run side by side
};

class StepProgram : public RankProgram {
 public:
  void start(Host& host) final;
  void received(const Message& message) final;
  void acknowledged(const Message& message) final;
  void woken(std::uint64_t token) final;
  std::string waiting_for() const final;

 protected:
  using Callback = std::function<void()>;

  // Called at time zero.
  virtual void begin() = 0;

  // Neither calls back before it returns.
  void run(Activity activity, Callback done);
  void at(Time time, Callback call);

  Host& host() const { return *host_; }

 private:
  // Both directions between one channel and one peer.
  struct Flow {
    std::int64_t arrived = 0;  // and not yet taken by a step
    std::int64_t awaited = 0;  // by the channel's current step
    std::int64_t unacknowledged = 0;
    std::int64_t unsent = 0;
    Bytes unsent_size;
    bool holds_channel = false;  // whose current step is the next send
  };

  // Exists from the activity's first message or its start, whichever is earlier.
  struct Running {
    Activity activity;
    Callback done;
    Time begin;
    std::int64_t unfinished = 0;  // channels, and sends that the window holds back
    FlatMap<Flow> flows;

    // The reference lasts until another flow is looked up.
    Flow& flow(const Message& message) {
      return flows[std::uint64_t{message.channel} << 32 | message.peer];
    }
  };

  void advance(Running& running, std::uint32_t channel);
  bool perform(Running& running, std::uint32_t channel);
  void transmit(Running& running, Flow& flow, const Message& message);
  void finish_part(Running& running);

  Host* host_ = nullptr;
  std::map<std::uint32_t, Running> running_;
  std::vector<Callback> timers_;  // by token
  std::vector<std::uint64_t> free_tokens_;
};

}  // namespace fabricsim
