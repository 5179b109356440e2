// Ranks 1 to `senders` send to rank 0, all at once.
#include <fmt/core.h>

#include "models/workloads/jobs/flow_list.hpp"
#include "sim/model.hpp"
#include "sim/text/quantity_text.hpp"

namespace fabricsim {

class Incast final : public FlowList {
 public:
  std::string description() const override {
    return fmt::format("incast of {} from each of {} senders", readable(size_), flows().size());
  }

 private:
  void declare_own(const Parameters& parameters) override {
    parameters.add("senders", senders_, "How many send to rank 0; by default, all the others",
                   {.least = 1});
    parameters.require("size", size_, "What each sender sends", {.most = kLargestFlow});
  }

  std::optional<std::uint32_t> ranks_needed() const override {
    return senders_ ? std::optional(*senders_ + 1U) : std::nullopt;
  }

  std::vector<ListedFlow> list_flows(RandomStream& /*random*/) const override {
    const std::uint32_t needed = ranks_needed().value_or(std::max(ranks(), 2U));
    if (needed > ranks()) {
      throw SettingError(key("senders"),
                         fmt::format("the senders and their receiver need {} hosts, but the job "
                                     "has {}; lower it or add hosts",
                                     needed, ranks()));
    }
    std::vector<ListedFlow> flows;
    for (RankId sender = 1; sender < needed; ++sender) flows.push_back({sender, 0, size_});
    return flows;
  }

  std::optional<int> senders_;
  Bytes size_;
};

template std::unique_ptr<Job> create<Job, Incast>();

}  // namespace fabricsim
