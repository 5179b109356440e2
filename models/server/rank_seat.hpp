#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "models/rank_program.hpp"
#include "sim/containers/flat_map.hpp"
#include "topologies/fabric.hpp"

namespace fabricsim {

class Server;

// A rank's program, seated on a host of a server.
class RankSeat final : public Host {
 public:
  RankSeat(Server& server, std::uint32_t job, RankId rank, HostId host,
           std::unique_ptr<RankProgram> program)
      : job(job), rank(rank), host(host), program(std::move(program)), server_(&server) {}

  Time now() const override;
  void send(const Message& message, Bytes size) override;
  void wake_at(Time time, std::uint64_t token) override;
  void record(std::string_view name, std::uint32_t operation, Bytes size, Time begin) override;

  void finish() override { finished = now(); }

  const std::uint32_t job;
  const RankId rank;
  const HostId host;
  const std::unique_ptr<RankProgram> program;
  Time finished = kNever;

 private:
  Server* server_;
  FlatMap<std::optional<std::uint32_t>> flows_;  // by peer and channel
};

}  // namespace fabricsim
