// The members as a grid, with a row for each server and a column for each rail. A reduce-scatter
// runs a ring along each row and then down each column, so a NIC carries only its column's part.
// An all-gather does the reverse. Servers of unequal size are cut into rows of a common width.
#include <numeric>
#include <vector>

#include "models/workloads/algorithm.hpp"
#include "sim/model.hpp"

namespace fabricsim {

class Hierarchical final : public Algorithm {
 public:
  bool supports(Operation operation) const override {
    return operation == Operation::kAllReduce || operation == Operation::kReduceScatter ||
           operation == Operation::kAllGather;
  }

  Steps steps(Member me, std::uint32_t /*channel*/) const override {
    for (const Pass& pass : passes(me)) {
      const std::uint32_t n = pass.members;
      std::uint32_t part = pass.reduces ? (pass.position + n - 1) % n : pass.position;
      for (std::uint32_t step = 1; step < n; ++step) {
        co_yield synchronise();
        co_yield Step::send(pass.next, pass.data.part(part, n));
        part = (part + n - 1) % n;
        const Slice in = pass.data.part(part, n);
        const Step arrival =
            pass.reduces ? Step::reduce(pass.previous, in) : Step::receive(pass.previous, in);
        co_yield arrival;
      }
    }
  }

  Slice share(Member member) const override {
    return buffer().part(cell_of(member) % width_, width_).part(cell_of(member) / width_, rows());
  }

  Seconds alpha_beta(const Costs& costs) const override {
    const double size = call().size.real();
    const Seconds one_pass =
        lockstep_time(costs, {group().scale_up_link(), width_ - 1.0}, size / width_) +
        lockstep_time(costs, {group().crowded(column_link_), rows() - 1.0}, size / ranks());
    return scatters() && gathers() ? 2 * one_pass : one_pass;
  }

  LinkModel scale_out_link() const override { return column_link_; }

 private:
  // Once around one ring.
  struct Pass {
    std::uint32_t members;
    std::uint32_t position;
    Member next;
    Member previous;
    Slice data;
    bool reduces = true;
  };

  void lay_out() override {
    for (const std::vector<Member>& server : group().servers()) {
      width_ = std::gcd(width_, static_cast<std::uint32_t>(server.size()));
      first_cell_.push_back(cells_.size());
      cells_.insert(cells_.end(), server.begin(), server.end());
    }
    const std::uint32_t servers = group().server_count();
    column_link_ = group().mean_link(servers > 1 ? servers : 0, [&](std::uint32_t server) {
      return std::pair(cells_[(first_cell_[server] + ranks() - width_) % ranks()],
                       cells_[first_cell_[server]]);
    });
  }

  std::uint32_t rows() const { return ranks() / width_; }

  std::uint32_t cell_of(Member member) const {
    return first_cell_[group().server_of(member)] + group().index_in_server(member);
  }

  std::vector<Pass> passes(Member me) const {
    const std::uint32_t row = cell_of(me) / width_;
    const std::uint32_t column = cell_of(me) % width_;
    const auto at = [&](std::uint32_t r, std::uint32_t c) {
      return cells_[r % rows() * width_ + c % width_];
    };
    Pass along{width_, column, at(row, column + 1), at(row, column + width_ - 1), buffer()};
    Pass down{rows(), row, at(row + 1, column), at(row + rows() - 1, column),
              buffer().part(column, width_)};
    std::vector<Pass> all;
    if (scatters()) all = {along, down};
    along.reduces = down.reduces = false;
    if (gathers()) all.insert(all.end(), {down, along});
    return all;
  }

  std::uint32_t width_ = 0;
  std::vector<Member> cells_;              // row by row
  std::vector<std::uint32_t> first_cell_;  // of each server
  LinkModel column_link_;
};

template std::unique_ptr<Algorithm> create<Algorithm, Hierarchical>();

}  // namespace fabricsim
