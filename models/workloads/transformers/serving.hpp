// The requests of an inference job, and what its ranks do with them.
#pragma once

#include <memory>
#include <vector>

#include "models/rank_program.hpp"

namespace fabricsim {

// A replica is named by its first rank. Each of its ranks, or shards, does its own part.
struct Request {
  Time arrival;  // from the job's start
  RankId client;
  RankId prefill;
  RankId decode;  // the same as `prefill` if there are no decode replicas
};

struct Serving {
  // The kinds of time that its ranks measure.
  enum Measure : std::uint8_t { kWholeRequest, kFirstToken, kKvTransfer };

  static constexpr Bytes kTokenSize = 4_B;

  std::vector<Request> requests;                        // in order of arrival
  std::vector<std::vector<std::uint32_t>> requests_of;  // each rank
  RankId first_client = 0;                              // the ranks before it are in replicas
  std::uint32_t shards = 1;
  Bytes prompt;  // these three are what one shard receives or sends
  Bytes cache;
  Bytes response;
  Time prefill_time;
  Time token_time;
  Time decode_time;  // of all tokens

  std::unique_ptr<RankProgram> program(RankId rank, Time start) const;
};

}  // namespace fabricsim
