// Why a moment of a job comes as late as it does: the longest chain of computation before it, and
// the communication that this computation does not hide. A path travels with the work, so finding
// it takes no record of the past.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "models/exchange.hpp"

namespace fabricsim {

struct CriticalPath {
  static constexpr std::size_t kMostParts = 6;

  Time end;
  Time computed;                         // all of `end` that is not exposed
  std::array<Time, kMostParts> exposed;  // by what the communication is for

  void compute_until(Time time) {
    computed += time - end;
    end = time;
  }

  void communicate_until(Time time, std::size_t part) {
    exposed[part] += time - end;
    end = time;
  }

  // The path to the later of two moments, for work that waits for both.
  void join(const CriticalPath& other);
};

// The join of any number of paths; the order in which they are added does not matter.
class JoinedPaths {
 public:
  void add(const CriticalPath& path);
  CriticalPath joined() const;

 private:
  CriticalPath latest_;
  CriticalPath most_computed_;
};

// Carries paths between the ranks of one job. A rank takes only what must have been left before a
// message could reach it, so threads cannot change the result.
class PathBoard {
 public:
  PathBoard(std::size_t ranks, std::size_t operations) : inboxes_(ranks), meetings_(operations) {}

  // For a message. Those of one sender and tag are taken in order.
  void leave(RankId sender, RankId receiver, std::uint32_t tag, const CriticalPath& path);
  CriticalPath take(RankId sender, RankId receiver, std::uint32_t tag);

  // For a call of an operation that synchronises its members.
  void leave(const GroupOperation& operation, std::uint32_t call, const CriticalPath& path);
  CriticalPath take(const GroupOperation& operation, std::uint32_t call);

  void leave_last(const CriticalPath& path);

  CriticalPath of_job() const { return last_.joined(); }

 private:
  struct Inbox {
    std::mutex mutex;
    std::multimap<std::pair<RankId, std::uint32_t>, CriticalPath> paths;
  };

  // One member may begin the next call before another has finished this one, but go no further.
  struct Meeting {
    std::mutex mutex;
    std::uint32_t call = ~0U;
    JoinedPaths arrivals;
    CriticalPath previous;
  };

  std::vector<Inbox> inboxes_;     // by receiver
  std::vector<Meeting> meetings_;  // by operation
  std::mutex last_mutex_;
  JoinedPaths last_;
};

}  // namespace fabricsim
