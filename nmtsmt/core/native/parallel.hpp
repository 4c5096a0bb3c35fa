// Threads and Ctrl-C for the extension modules. Call these with the GIL released.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace nmtsmt {

// Throws KeyboardInterrupt into Python if Ctrl-C was pressed. Only the main thread sees it.
inline void check_interrupt() {
  nanobind::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

// Runs work(item, worker) for every item below `count`, on workers numbered below `threads`.
// The first exception, or Ctrl-C, stops the workers after their current items and is rethrown.
template <class Work>
void parallel_for(size_t count, size_t threads, Work&& work) {
  std::atomic<size_t> next{0};
  std::mutex mutex;
  std::condition_variable finished;
  std::exception_ptr failure;
  size_t running = std::min(std::max<size_t>(threads, 1), count);

  auto guarded = [&](auto&& action) {
    try {
      action();
    } catch (...) {
      next = count;
      std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };

  std::vector<std::thread> workers;
  for (size_t worker = 0, wanted = running; worker < wanted; ++worker) {
    workers.emplace_back([&, worker] {
      guarded([&] {
        for (size_t item; (item = next++) < count;) work(item, worker);
      });
      std::lock_guard lock(mutex);
      if (--running == 0) finished.notify_one();
    });
  }
  for (;;) {
    std::unique_lock lock(mutex);
    if (finished.wait_for(lock, std::chrono::milliseconds(100), [&] { return running == 0; })) break;
    lock.unlock();
    guarded(check_interrupt);
  }
  for (auto& worker : workers) worker.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace nmtsmt
