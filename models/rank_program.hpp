// The boundary between workloads and the network: send, receive, wake up, clock.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sim/units.hpp"

namespace fabricsim {

using RankId = std::uint32_t;

// Messages of one (job, sender, receiver, channel) are a flow. They arrive in order, over a
// connection that opens at first use and keeps its congestion state.
struct Message {
  RankId peer;  // the receiver in Host::send and `acknowledged`, the sender in `received`
  std::uint32_t channel = 0;
  std::uint32_t tag = 0;
};

// One rank's view of the host that it runs on.
class Host {
 public:
  virtual Time now() const = 0;

  // Returns at once, and never calls back into the program before it does. A message to a rank
  // on the same host takes no time.
  virtual void send(const Message& message, Bytes size) = 0;

  virtual void wake_at(Time time, std::uint64_t token) = 0;

  // Notes that this rank spent from `begin` until now on an operation, for the timeline.
  // `name` outlives the run.
  virtual void record(std::string_view name, std::uint32_t operation, Bytes size, Time begin) = 0;

  // The rank's work is done; its job ends when every rank has said so.
  virtual void finish() = 0;

 protected:
  ~Host() = default;
};

// Programs of different servers run on different threads, and share nothing that changes.
class RankProgram {
 public:
  virtual ~RankProgram() = default;

  // Called at time zero, before anything else. `host` lasts as long as the program.
  virtual void start(Host& host) = 0;
  virtual void received(const Message& message) = 0;
  // The sender has learnt that the whole message arrived.
  virtual void acknowledged(const Message& message) = 0;
  virtual void woken(std::uint64_t token) = 0;

  // For a run that cannot finish: "a message from rank 3".
  virtual std::string waiting_for() const = 0;
};

}  // namespace fabricsim
