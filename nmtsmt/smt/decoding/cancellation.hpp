// Lets Ctrl-C stop a search in the middle of a sentence, however long that would take.
#pragma once

#include <future>

#include "nmtsmt/core/native/parallel.hpp"

namespace nmtsmt::decoding {

class Cancellation {
 public:
  // Workers call this often.
  void check() const {
    if (requested_.load(std::memory_order_relaxed)) throw std::runtime_error("cancelled");
  }

  // As nmtsmt::parallel_for, which lets each worker finish its item.
  template <class Work>
  void parallel_for(size_t count, size_t threads, Work&& work) {
    auto done = std::async(std::launch::async, [&] { nmtsmt::parallel_for(count, threads, work); });
    try {
      while (done.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
        check_interrupt();
    } catch (...) {
      requested_ = true;
      done.wait();
      throw;
    }
    done.get();
  }

 private:
  std::atomic<bool> requested_{false};
};

}  // namespace nmtsmt::decoding
