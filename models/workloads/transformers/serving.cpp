#include "models/workloads/transformers/serving.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include <fmt/core.h>

#include "models/job_log.hpp"

namespace fabricsim {
namespace {

// A tag or a token holds a request's number and one of these.
enum class Phase : std::uint8_t { kPrompt, kCache, kFirstToken, kResponse };

std::uint32_t tag_of(std::uint32_t request, Phase phase) {
  return request * 4 + static_cast<std::uint32_t>(phase);
}

std::uint32_t request_of(std::uint64_t tag) { return tag / 4; }

Phase phase_of(std::uint64_t tag) { return static_cast<Phase>(tag % 4); }

class ServingRank : public RankProgram {
 public:
  ServingRank(const Serving& serving, RankId rank, Time start)
      : serving_(serving), rank_(rank), start_(start), open_(serving.requests_of[rank].size()) {}

  void start(Host& host) override {
    host_ = &host;
    if (open_ == 0) host.finish();
  }

  std::string waiting_for() const override { return fmt::format("the end of {} requests", open_); }

 protected:
  void measure(Serving::Measure kind, std::uint32_t request, Bytes size, Time begin) {
    constexpr std::array kNames{"request", "first token", "kv transfer"};
    host_->record(kNames[kind], request * kNames.size() + kind, size, begin);
    host_->log().measure(rank_, kind, host_->now() - begin);
  }

  void close_request() {
    if (--open_ == 0) host_->finish();
  }

  const Serving& serving_;
  RankId rank_;
  Time start_;
  Host* host_ = nullptr;

 private:
  std::size_t open_;
};

class ServingClient final : public ServingRank {
 public:
  using ServingRank::ServingRank;

  void start(Host& host) override {
    ServingRank::start(host);
    await_arrival();
  }

  void woken(std::uint64_t token) override {
    const RankId replica = serving_.requests[request_of(token)].prefill;
    for (RankId shard = replica; shard < replica + serving_.shards; ++shard) {
      host_->send({shard, 0, static_cast<std::uint32_t>(token)}, serving_.prompt);
    }
    await_arrival();
  }

  void received(const Message& message) override {
    if (++shards_heard_[message.tag] < serving_.shards) return;
    shards_heard_.erase(message.tag);
    const std::uint32_t request = request_of(message.tag);
    const bool whole = phase_of(message.tag) == Phase::kResponse;
    measure(whole ? Serving::kWholeRequest : Serving::kFirstToken, request, 0_B, arrival(request));
    if (whole) close_request();
  }

  void acknowledged(const Message& /*message*/) override {}

 private:
  Time arrival(std::uint32_t request) const { return start_ + serving_.requests[request].arrival; }

  void await_arrival() {
    const std::vector<std::uint32_t>& own = serving_.requests_of[rank_];
    if (arrived_ == own.size()) return;
    const std::uint32_t request = own[arrived_++];
    host_->wake_at(arrival(request), tag_of(request, Phase::kPrompt));
  }

  std::size_t arrived_ = 0;
  std::unordered_map<std::uint32_t, std::uint32_t> shards_heard_;  // by tag
};

// Prefills one prompt at a time, in order of arrival, and decodes any number in a batch.
class ServingShard final : public ServingRank {
 public:
  using ServingRank::ServingRank;

  void received(const Message& message) override {
    const std::uint32_t request = request_of(message.tag);
    if (phase_of(message.tag) == Phase::kCache) {
      decode(request);
      return;
    }
    free_at_ = std::max(free_at_, host_->now()) + serving_.prefill_time;
    host_->wake_at(free_at_, tag_of(request, Phase::kCache));
  }

  // The token is the tag of what is ready to be sent.
  void woken(std::uint64_t token) override {
    const auto tag = static_cast<std::uint32_t>(token);
    const Request& request = serving_.requests[request_of(tag)];
    if (phase_of(tag) == Phase::kFirstToken) {
      host_->send({request.client, 0, tag}, Serving::kTokenSize);
      host_->wake_at(host_->now() + serving_.decode_time - serving_.token_time,
                     tag_of(request_of(tag), Phase::kResponse));
    } else if (phase_of(tag) == Phase::kResponse) {
      host_->send({request.client, 0, tag}, serving_.response);
      close_request();
    } else if (request.decode == request.prefill) {
      decode(request_of(tag));
    } else {
      sent_at_[tag] = host_->now();
      host_->send({request.decode + rank_ % serving_.shards, 0, tag}, serving_.cache);
    }
  }

  void acknowledged(const Message& message) override {
    if (phase_of(message.tag) != Phase::kCache) return;
    measure(Serving::kKvTransfer, request_of(message.tag), serving_.cache,
            sent_at_.extract(message.tag).mapped());
    close_request();
  }

 private:
  void decode(std::uint32_t request) {
    host_->wake_at(host_->now() + serving_.token_time, tag_of(request, Phase::kFirstToken));
  }

  Time free_at_;
  std::unordered_map<std::uint32_t, Time> sent_at_;  // by tag
};

}  // namespace

std::unique_ptr<RankProgram> Serving::program(RankId rank, Time start) const {
  if (rank >= first_client) return std::make_unique<ServingClient>(*this, rank, start);
  return std::make_unique<ServingShard>(*this, rank, start);
}

}  // namespace fabricsim
