// Poisson requests to replicas of a model, with prefill and decode on separate ones.
#include <map>

#include <fmt/core.h>

#include "models/analytic/flow_form.hpp"
#include "models/analytic/lower_bound.hpp"
#include "models/records.hpp"
#include "models/workloads/job.hpp"
#include "models/workloads/jobs/arrivals.hpp"
#include "models/workloads/transformers/serving.hpp"
#include "models/workloads/transformers/transformer.hpp"
#include "sim/model.hpp"
#include "sim/percentile.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {

class Inference final : public Job {
 public:
  std::string description() const override {
    return fmt::format("{} requests to {} at {:g} a second, on {} prefill and {} decode replicas",
                       requests_, model_.name, rate_, prefill_replicas_, decode_replicas_);
  }

  std::unique_ptr<RankProgram> program(RankId rank) const override {
    return serving_.program(rank, start());
  }

  void for_each_flow(const std::function<void(const FlowDemand&)>& visit) const override {
    for (const TrafficPart& part : traffic_) {
      for (const FlowDemand& flow : part.flows) visit(flow);
    }
  }

  HostCosts host_costs() const override { return {}; }

  double timeline_rows() const override { return requests_ * (2.0 + shards_); }

  std::vector<TrafficPart> traffic() const override { return traffic_; }

  // Both forms queue the prompts at each replica. The α-β form then queues the caches at each port.
  Estimate estimate() const override {
    Estimate estimate;
    LowerBound cuts(platform());
    std::vector<Time> free_at(ranks());
    std::vector<Seconds> prefilled_at(ranks());         // with the prompt's way there
    std::vector<std::pair<TimedFlow, Seconds>> caches;  // each with what follows its arrival
    Seconds end = 0;
    for (const Request& request : serving_.requests) {
      free_at[request.prefill] =
          std::max(free_at[request.prefill], request.arrival) + serving_.prefill_time;
      const LinkModel there = link(request.client, request.prefill);
      note_link(estimate, there);
      Seconds& ready = prefilled_at[request.prefill];
      ready = std::max(ready, in_seconds(request.arrival) + there.time(serving_.prompt.real())) +
              in_seconds(serving_.prefill_time);
      const Seconds answer = in_seconds(serving_.decode_time) +
                             link(request.decode, request.client).time(serving_.response.real());
      end = std::max(end, ready + answer);
      for (RankId shard = 0; shard < serving_.shards && decode_replicas_ > 0; ++shard) {
        const TimedFlow cache{hosts()[request.prefill + shard], hosts()[request.decode + shard],
                              serving_.cache, to_time(ready)};
        caches.emplace_back(cache, answer);
        cuts.add(cache.source, cache.destination, cache.size,
                 request.arrival + serving_.prefill_time);
        estimate.size += cache.size;
      }
    }
    std::ranges::stable_sort(caches, {}, [](const auto& cache) { return cache.first.start; });
    const Time prefilled = std::ranges::max(free_at);
    FlowTimer timer(platform(), given_costs());
    for (const auto& [cache, answer] : caches) {
      const FlowTimer::Times times = timer.add(cache);
      end = std::max({end, times.arrival + answer, times.acknowledged});
    }
    estimate.alpha_beta = to_time(end);
    estimate.lower_bound = std::max(prefilled, cuts.time()) + serving_.decode_time;
    return estimate;
  }

  std::vector<JobFigure> figures(const Outcome& outcome, Time time) const override {
    std::vector<JobFigure> figures;
    const auto add = [&](std::string_view name, Serving::Measure kind, std::string_view what) {
      // The requests that did finish would flatter a run that did not.
      const bool known = time != kNever && kind < outcome.jobs[index()].latencies.size();
      std::vector<Time> times = known ? outcome.jobs[index()].latencies[kind] : std::vector<Time>();
      for (const int percent : {50, 99}) {
        figures.push_back(JobFigure::of_time(fmt::format("p{}_{}", percent, name),
                                             fmt::format("{}th percentile of {}", percent, what),
                                             percentile(times, percent, kNever)));
      }
    };
    add("latency", Serving::kWholeRequest, "the time from a request to its whole response");
    add("first_token", Serving::kFirstToken, "the time from a request to its first token");
    add("kv_transfer", Serving::kKvTransfer, "the time to move one rank's part of a KV cache");
    const double load = rate_ * in_seconds(serving_.prefill_time) / prefill_replicas_;
    figures.push_back({"prefill_load", "1",
                       "The share of their time that prefill replicas are asked to work", load});
    if (load >= 1) {
      figures.back().alarm = fmt::format(
          "Prefill is loaded to {:.0f}%, so its queue grows without end and the latencies reflect "
          "only 'requests'. Lower 'rate', or add prefill replicas.",
          100 * load);
    }
    return figures;
  }

 private:
  static constexpr Bytes kLargestCache = 1024_GiB;

  void declare_own(const Parameters& parameters) override {
    given_model_.declare(parameters);
    parameters.require("rate", rate_, "Requests a second, over all clients", {1e-3, 1e9});
    parameters.add("requests", requests_, "How many arrive in all", {1, 1'000'000});
    parameters.add("prompt_tokens", prompt_tokens_, "Tokens in a request", {1, 1 << 24});
    parameters.add("output_tokens", output_tokens_, "Tokens in a response", {1, 100'000});
    parameters.add("token_time", serving_.token_time, "To decode one token", {.most = 10_s});
    parameters.add("prefill_time", prefill_time_,
                   "To prefill one prompt; by default, from its FLOPs", {.most = 1000_s});
    gpu_.declare(
        parameters.idle_if("prefill_time is given", [this] { return prefill_time_.has_value(); }));
    parameters.add("gpus_per_replica", shards_, "Ranks that share a replica's work and cache",
                   {1, 1024});
    parameters.add("prefill_replicas", given_prefill_,
                   "By default, those that do not decode, or else half of all", {1, 1 << 20});
    parameters.add("decode_replicas", given_decode_,
                   "With 0, a replica decodes what it has prefilled; by default, the rest",
                   {0, 1 << 20});
    parameters.add("clients", clients_, "Front ends, which take the job's last ranks",
                   {1, 1 << 20});
  }

  std::optional<std::uint32_t> ranks_needed() const override {
    if (!given_prefill_ || !given_decode_) return std::nullopt;
    return static_cast<std::uint32_t>(*given_prefill_ + *given_decode_) * shards_ + clients_;
  }

  std::uint32_t ranks_together() const override { return shards_; }

  LinkModel link(RankId from, RankId to) const {
    return given_costs().on(link_between(platform(), hosts()[from], hosts()[to]));
  }

  void plan(RandomStream random) override {
    if (repeat() > 1) {
      throw SettingError(
          key("repeat"),
          "would break the stream of requests into rounds; raise 'requests' instead");
    }
    model_ = given_model_.resolve(key(""));
    count_replicas();
    size_the_work();
    draw_requests(random);
    list_traffic();
  }

  void count_replicas() {
    const int room = std::max(static_cast<int>(ranks()) - clients_, 0) / shards_;
    prefill_replicas_ = given_prefill_.value_or(room - given_decode_.value_or(room / 2));
    decode_replicas_ = given_decode_.value_or(room - prefill_replicas_);
    if (prefill_replicas_ < 1 || decode_replicas_ < 0 ||
        prefill_replicas_ + decode_replicas_ > room) {
      throw SettingError(
          key(given_decode_ ? "decode_replicas" : "prefill_replicas"),
          fmt::format(
              "beside {}, the job's {} hosts have room for {} of {}; use fewer, or more hosts",
              counted(clients_, "client"), ranks(), counted(room, "replica"),
              counted(shards_, "GPU")));
    }
    serving_.shards = shards_;
    serving_.first_client = ranks() - clients_;
  }

  void size_the_work() {
    const double cache = model_.cache_per_token() * prompt_tokens_ / shards_;
    if (cache > kLargestCache.real()) {
      throw SettingError(
          key("prompt_tokens"),
          fmt::format("makes a KV cache of more than {} a rank", exact_text(kLargestCache)));
    }
    serving_.cache = Bytes::nearest(cache);
    serving_.prompt = Serving::kTokenSize * prompt_tokens_;
    serving_.response = Bytes(pieces(Serving::kTokenSize * output_tokens_, Bytes(shards_)));
    const double flops = static_cast<double>(prompt_tokens_) * model_.layers *
                         (model_.attention_flops(prompt_tokens_) + model_.mlp_flops());
    serving_.prefill_time = prefill_time_ ? *prefill_time_ : gpu_.time_for(flops / shards_);
    serving_.decode_time = serving_.token_time * output_tokens_;
    check_fits_clock(in_seconds(serving_.prefill_time) * requests_);
  }

  // Prompts go to the prefill replicas in turn, and caches to a decode replica drawn at random.
  void draw_requests(RandomStream& random) {
    serving_.requests_of.resize(ranks());
    Seconds now = 0;
    for (int number = 0; number < requests_; ++number) {
      const RankId prefill = number % prefill_replicas_ * shards_;
      const RankId decode = decode_replicas_ == 0
                                ? prefill
                                : (prefill_replicas_ + random.below(decode_replicas_)) * shards_;
      const RankId client = serving_.first_client + random.below(clients_);
      serving_.requests.push_back({to_time(now), client, prefill, decode});
      serving_.requests_of[client].push_back(number);
      for (int shard = 0; shard < shards_; ++shard) {
        serving_.requests_of[prefill + shard].push_back(number);
        if (decode != prefill) serving_.requests_of[decode + shard].push_back(number);
      }
      now += poisson_gap(rate_, random);
    }
  }

  void list_traffic() {
    using Sums = std::map<std::pair<RankId, RankId>, Bytes>;
    std::map<std::string, Sums> parts;
    Sums& prompts = parts["request"];
    Sums& caches = parts["kv_cache"];
    Sums& responses = parts["response"];
    for (const auto& [arrival, client, prefill, decode] : serving_.requests) {
      for (int shard = 0; shard < shards_; ++shard) {
        prompts[{client, prefill + shard}] += serving_.prompt;
        if (decode != prefill) caches[{prefill + shard, decode + shard}] += serving_.cache;
        responses[{decode + shard, client}] += Serving::kTokenSize + serving_.response;
      }
    }
    for (const auto& [name, sums] : parts) {
      TrafficPart& part = traffic_.emplace_back(TrafficPart{name});
      for (const auto& [ends, size] : sums) {
        require_path(platform(), hosts()[ends.first], hosts()[ends.second]);
        part.flows.push_back({ends.first, ends.second, 0, size});
      }
    }
  }

  TransformerSettings given_model_;
  Gpu gpu_;
  double rate_ = 0;
  int requests_ = 100;
  int prompt_tokens_ = 1024;
  int output_tokens_ = 128;
  std::optional<Time> prefill_time_;
  int shards_ = 1;
  std::optional<int> given_prefill_;
  std::optional<int> given_decode_;
  int clients_ = 1;

  Transformer model_;
  int prefill_replicas_ = 0;
  int decode_replicas_ = 0;
  Serving serving_{.token_time = 20_ms};
  std::vector<TrafficPart> traffic_;
};

template std::unique_ptr<Job> create<Job, Inference>();

}  // namespace fabricsim
