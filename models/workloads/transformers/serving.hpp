// The requests of an inference job, and what its ranks do with them.
#pragma once

#include <memory>
#include <vector>

#include "models/rank_program.hpp"

namespace fabricsim {

// A replica is named by its first rank, which tells the others what to work on.
struct Request {
  Time arrival;  // from the job's start
  RankId client;
  RankId prefill;
  RankId decode;  // the same as `prefill` if there are no decode replicas
};

// What every rank of a replica does at one go: it computes, and then joins each call in turn.
struct ServingPass {
  struct Call {
    std::uint32_t first;  // of Serving::operations, with one for each group
    std::uint32_t group_size;
  };

  int batch = 0;  // the most requests that it decodes
  Time compute;
  std::vector<Call> calls;
};

struct Serving {
  // The kinds of time that its ranks measure.
  enum Measure : std::uint8_t { kWholeRequest, kFirstToken, kKvTransfer, kToken };

  // What a message is. Its tag also holds the number of a request, or of a pass that decodes.
  enum class Subject : std::uint8_t { kPrompt, kCache, kCached, kDecode, kStop, kToken, kResponse };

  static constexpr Bytes kTokenSize = 4_B;

  static Subject subject_of(std::uint32_t tag) { return static_cast<Subject>(tag % 8); }

  std::vector<Request> requests;                        // in order of arrival
  std::vector<std::vector<std::uint32_t>> requests_of;  // each client and each replica
  RankId first_client = 0;                              // the ranks before it are in replicas
  std::uint32_t shards = 1;                             // the ranks of a replica
  int output_tokens = 0;
  int timed_every = 1;  // of so many requests, one has its tokens timed
  Bytes prompt;

  // A prompt goes through the model in slices, and each rank then sends on its part of their cache.
  int slices = 1;
  ServingPass prefill;
  Bytes cache_slice;

  std::vector<ServingPass> decode;  // in order of batch
  std::vector<GroupOperation> operations;

  std::unique_ptr<RankProgram> program(RankId rank, Time start) const;
};

}  // namespace fabricsim
