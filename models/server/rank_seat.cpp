#include "models/server/rank_seat.hpp"

#include "models/server/server.hpp"

namespace fabricsim {

Time RankSeat::now() const { return server_->now(); }

void RankSeat::send(const Message& message, Bytes size) {
  std::optional<std::uint32_t>& flow = flows_[std::uint64_t{message.peer} << 32 | message.channel];
  if (!flow) flow = server_->open_flow(*this, message.peer, message.channel);
  server_->send(*flow, message.tag, size);
}

void RankSeat::wake_at(Time time, std::uint64_t token) { server_->wake_at(*this, time, token); }

void RankSeat::record(std::string_view name, std::uint32_t operation, Bytes size, Time begin) {
  server_->record({job, rank, name, operation, size, begin, now()});
}

}  // namespace fabricsim
