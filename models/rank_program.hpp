// The boundary between workloads and engines: send, take part in an operation, wake up, clock.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "models/exchange.hpp"

namespace fabricsim {

class JobLog;

// Messages of one (job, sender, receiver, channel) are a flow. They arrive in order, over a
// connection that opens at first use and keeps its congestion state.
struct Message {
  RankId peer;  // the receiver in Host::send and `acknowledged`, the sender in `received`
  std::uint32_t channel = 0;
  std::uint32_t tag = 0;  // below kOwnNumbers, in a program that joins operations
  Time waited;            // since it arrived, for a program that has run ahead
};

// One member's part in one call of an operation.
struct Participation {
  const GroupOperation* operation;
  Member member;
  std::uint32_t call;  // the same on every member, and different for calls that may overlap
};

// Tags and tokens from here on are the engine's, if the program joins operations.
inline constexpr std::uint32_t kOwnNumbers = 1U << 31;

// The host that a rank runs on. None of these calls back into the program before it returns.
class Host {
 public:
  virtual Time now() const = 0;

  // A message to a rank on the same host takes no time.
  virtual void send(const Message& message, Bytes size) = 0;

  // The program is woken with `token` when its part is done.
  virtual void join(const Participation& part, std::uint64_t token) = 0;

  virtual void wake_at(Time time, std::uint64_t token) = 0;

  // Notes that this rank spent from `begin` until now on an operation, for the timeline. The
  // ranks that share an operation give it one number. `name` outlives the run.
  void record(std::string_view name, std::uint64_t operation, Bytes size, Time begin);

  // The rank's work is done; its job ends when every rank has said so.
  void finish();

  RankId rank() const { return rank_; }

  JobLog& log() const { return *log_; }

 protected:
  Host(JobLog& log, RankId rank) : log_(&log), rank_(rank) {}

  ~Host() = default;

 private:
  JobLog* log_;
  RankId rank_;
};

// Programs of different servers run on different threads, and share nothing but the job's log.
class RankProgram {
 public:
  virtual ~RankProgram() = default;

  // Called at time zero, before anything else. `host` lasts as long as the program.
  virtual void start(Host& host) = 0;
  virtual void received(const Message& message) = 0;
  // The sender has learnt that the whole message arrived.
  virtual void acknowledged(const Message& message) = 0;
  virtual void woken(std::uint64_t token) = 0;

  // If not, no message or ACK can change what it does until it is next woken, so it may run ahead.
  virtual bool awaits_news() const { return true; }

  // For a run that cannot finish: "a message from rank 3".
  virtual std::string waiting_for() const = 0;
};

// A rank that takes no part.
class IdleRank : public RankProgram {
 public:
  void start(Host& host) override { host.finish(); }

  void received(const Message& /*message*/) override {}

  void acknowledged(const Message& /*message*/) override {}

  void woken(std::uint64_t /*token*/) override {}

  std::string waiting_for() const override { return "its start"; }
};

}  // namespace fabricsim
