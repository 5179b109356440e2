#pragma once

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

namespace fabricsim {

// Rare news from any partition, read between windows. It is read in sorted order, so that the order
// in which threads posted it leaves no trace.
template <class Notice>
class NoticeBoard {
 public:
  void post(const Notice& notice) {
    const std::scoped_lock lock(mutex_);
    notices_.push_back(notice);
  }

  bool empty() const { return notices_.empty(); }

  std::vector<Notice> take() {
    std::ranges::sort(notices_);
    return std::exchange(notices_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<Notice> notices_;
};

}  // namespace fabricsim
