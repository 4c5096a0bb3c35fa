// A pipeline stage: tasks run on several threads, and their results are used in order.
#pragma once

#include <deque>
#include <functional>
#include <future>
#include <utility>

namespace nmtsmt {

// `consume` runs on the submitting thread. Tasks must not need the GIL.
template <class Result>
class OrderedTasks {
 public:
  OrderedTasks(size_t threads, std::function<void(Result)> consume)
      : threads_(threads), consume_(std::move(consume)) {}

  template <class Task>
  void submit(Task task) {
    if (threads_ <= 1) return consume_(task());
    if (pending_.size() == threads_) consume_oldest();
    pending_.push_back(std::async(std::launch::async, std::move(task)));
  }

  void finish() {
    while (!pending_.empty()) consume_oldest();
  }

 private:
  void consume_oldest() {
    auto oldest = std::move(pending_.front());
    pending_.pop_front();
    consume_(oldest.get());
  }

  size_t threads_;
  std::function<void(Result)> consume_;
  std::deque<std::future<Result>> pending_;
};

}  // namespace nmtsmt
