// Turning a sorted stream of records into other records or text, a block to a thread.
#pragma once

#include <nanobind/nanobind.h>

#include <charconv>

#include "nmtsmt/core/native/external_sort.hpp"

namespace nmtsmt::counting {

class Block {
 public:
  void add(std::string_view record, uint64_t count = 1) {
    items_.push_back({bytes_.size(), record.size(), count});
    bytes_.append(record);
  }

  size_t size() const { return items_.size(); }
  uint64_t count(size_t i) const { return items_[i].count; }
  std::string_view operator[](size_t i) const {
    return {bytes_.data() + items_[i].offset, items_[i].size};
  }

  // The first record after `first` that does not start with `key`.
  size_t end_of(std::string_view key, size_t first) const {
    while (++first < size() && (*this)[first].substr(0, key.size()) == key) {
    }
    return first;
  }

 private:
  struct Item {
    size_t offset, size;
    uint64_t count;
  };
  Bytes bytes_;
  std::vector<Item> items_;
};

// Calls consume(transform(block)) in order, with transform on several threads.
// Records with the same key_of(record) are never parted.
template <class KeyOf, class Transform, class Consume>
void transform_blocks(MergedRuns records, size_t threads, KeyOf key_of, Transform transform,
                      Consume consume) {
  constexpr size_t kBlockRecords = 1 << 14;
  OrderedTasks<decltype(transform(Block()))> tasks(threads, consume);
  Block block;
  auto submit = [&] {
    check_interrupt();
    tasks.submit([&transform, full = std::exchange(block, {})] { return transform(full); });
  };
  while (records.next()) {
    size_t size = block.size();
    if (size >= kBlockRecords && key_of(records.record()) != key_of(block[size - 1])) submit();
    block.add(records.record(), records.count());
  }
  submit();
  tasks.finish();
}

// Appends a number as std::to_chars would with the same further arguments.
template <class... Arguments>
void print(std::string& text, Arguments... arguments) {
  char digits[32];
  text.append(digits, std::to_chars(digits, std::end(digits), arguments...).ptr - digits);
}

// Calls a Python function with bytes, and any further arguments, from code without the GIL.
template <class... Arguments>
void send(const nanobind::callable& write, const std::string& text, Arguments... arguments) {
  nanobind::gil_scoped_acquire gil;
  write(nanobind::bytes(text.data(), text.size()), arguments...);
}

}  // namespace nmtsmt::counting
