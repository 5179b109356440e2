#include "experiments/sweep/dispatch.hpp"

#include <atomic>
#include <future>

#include <fmt/core.h>

namespace fabricsim {
namespace {

// A task travels as "POINT KEY TRACE", an answer as its kind and text, and "go home" as nothing.
std::string encode(const PointTask& task) {
  return fmt::format("{} {} {}", task.point, task.key, task.trace);
}

PointTask decode_task(const std::string& text) {
  const std::size_t key = text.find(' ') + 1;
  const std::size_t trace = text.find(' ', key) + 1;
  return {std::stoul(text), text.substr(key, trace - key - 1), text.substr(trace)};
}

}  // namespace

Dispatcher::~Dispatcher() {
  for (; busy_ranks_ > 0; --busy_ranks_) messenger_->receive();
  for (int rank = 1; rank < messenger_->ranks(); ++rank) messenger_->send(rank, "");
}

void Dispatcher::run_all(std::span<const PointTask> tasks, const RunTask& run,
                         const TakeAnswer& take) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::size_t> task_of_rank(messenger_->ranks());
  const auto hand_out = [&](int rank) {
    task_of_rank[rank] = next++;
    if (task_of_rank[rank] >= tasks.size()) return;
    messenger_->send(rank, encode(tasks[task_of_rank[rank]]));
    ++busy_ranks_;
  };
  for (int rank = 1; rank < messenger_->ranks(); ++rank) hand_out(rank);

  auto own_share = std::async(std::launch::async, [&] {
    for (std::size_t i = next++; i < tasks.size(); i = next++) take(tasks[i], run(tasks[i]));
  });
  while (busy_ranks_ > 0) {
    const auto [rank, text] = messenger_->receive();
    --busy_ranks_;
    const PointTask& task = tasks[task_of_rank[rank]];
    hand_out(rank);
    take(task, {static_cast<Answer::Kind>(text[0]), text.substr(1)});
  }
  own_share.get();
}

void serve(Messenger& messenger, const RunTask& run) {
  for (Letter letter = messenger.receive(); !letter.text.empty(); letter = messenger.receive()) {
    const Answer answer = run(decode_task(letter.text));
    messenger.send(0, static_cast<char>(answer.kind) + answer.text);
  }
}

}  // namespace fabricsim
