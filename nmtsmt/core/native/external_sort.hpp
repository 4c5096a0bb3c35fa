// Sorts and counts more records than fit in memory. Call it with the GIL released.
//
// Records are byte strings (see record.hpp) and come out in byte order, each distinct one once with
// its count. The result therefore depends on neither the buffer's size nor the number of threads.
#pragma once

#include <array>
#include <iterator>
#include <stdexcept>

#include "nmtsmt/core/native/ordered_tasks.hpp"
#include "nmtsmt/core/native/parallel.hpp"
#include "nmtsmt/core/native/sorted_run.hpp"

namespace nmtsmt {

struct SortOptions {
  size_t buffer_bytes;
  size_t threads;
  std::string directory;  // Where runs go that do not fit in the buffer.
};

// The records that one thread sorts at a time.
class Chunk {
 public:
  // Pages cost nothing until they are touched, while growing would copy them.
  explicit Chunk(size_t memory) {
    bytes_.reserve(memory / 2);
    entries_.reserve(memory / 2 / sizeof(Entry));
  }

  void add(std::string_view record) {
    entries_.push_back({0, uint32_t(bytes_.size()), uint32_t(record.size())});
    bytes_.append(record);
  }

  // Including the copies that sorting makes.
  size_t memory() const { return 2 * (bytes_.size() + entries_.size() * sizeof(Entry)); }

  Run sorted() && {
    std::vector<Entry> scratch(entries_.size());
    radix_sort(entries_.data(), scratch.data(), entries_.size(), 0);
    Run run;
    for (size_t first = 0, end = 0; first < entries_.size(); first = end) {
      __builtin_prefetch(text(entries_[std::min(first + 16, entries_.size() - 1)]).data());
      while (++end < entries_.size() &&
             compare_records(text(entries_[end]), text(entries_[first])) == 0) {
      }
      run.write(text(entries_[first]), end - first);
    }
    run.finish_writing();
    return run;
  }

 private:
  struct Entry {
    uint64_t prefix;  // The eight bytes that are being sorted on.
    uint32_t offset, size;
  };

  std::string_view text(const Entry& entry) const {
    return {bytes_.data() + entry.offset, entry.size};
  }

  // The entries agree in their first `depth` bytes.
  void radix_sort(Entry* entries, Entry* scratch, size_t count, size_t depth) {
    bool exhausted = false;
    if (depth % 8 == 0) {
      exhausted = true;
      for (Entry* entry = entries; entry != entries + count; ++entry) {
        entry->prefix = sort_prefix(text(*entry), depth);
        exhausted &= entry->size <= depth;
      }
    }
    if (exhausted)
      return std::sort(entries, entries + count, [](auto& a, auto& b) { return a.size < b.size; });
    if (count < 48) {
      for (size_t i = 0; i < count; ++i) __builtin_prefetch(text(entries[i]).data() + depth);
      return std::sort(entries, entries + count, [&](auto& a, auto& b) {
        if (a.prefix != b.prefix) return a.prefix < b.prefix;
        return compare_records(text(a), text(b), depth / 8 * 8 + 8) < 0;
      });
    }
    size_t shift = 56 - 8 * (depth % 8);
    auto digit = [shift](const Entry& entry) { return entry.prefix >> shift & 255; };
    std::array<uint32_t, 256> sizes{}, ends;
    for (size_t i = 0; i < count; ++i) ++sizes[digit(entries[i])];
    if (sizes[digit(entries[0])] == count) return radix_sort(entries, scratch, count, depth + 1);
    for (uint32_t value = 0, start = 0; value < 256; start += sizes[value++]) ends[value] = start;
    for (size_t i = 0; i < count; ++i) scratch[ends[digit(entries[i])]++] = entries[i];
    std::copy_n(scratch, count, entries);
    for (size_t value = 0; value < 256; ++value) {
      if (sizes[value] > 1)
        radix_sort(entries + ends[value] - sizes[value], scratch, sizes[value], depth + 1);
    }
  }

  Bytes bytes_;
  std::vector<Entry> entries_;
};

// Half of the buffer is for the chunks being filled and sorted, half for finished runs.
class ExternalSorter {
 public:
  explicit ExternalSorter(SortOptions options)
      : options_(std::move(options)),
        chunk_limit_(std::min(kLargestChunk, options_.buffer_bytes / 2 / (options_.threads + 1))),
        chunk_(chunk_limit_),
        sorting_(options_.threads, [this](Run run) { keep(std::move(run)); }) {}
  ExternalSorter(const ExternalSorter&) = delete;

  void add(std::string_view record) {
    if (record.size() > kMaxRecordBytes) throw std::length_error("a record is too long to sort");
    chunk_.add(record);
    if (chunk_.memory() >= chunk_limit_) sort_chunk();
  }

  // Everything added so far, in order. The sorter is left empty.
  MergedRuns finish() {
    sort_chunk();
    sorting_.finish();
    std::vector<Run> runs = take_memory_runs();
    for (auto& level : std::exchange(disk_levels_, {}))
      std::move(level.begin(), level.end(), std::back_inserter(runs));
    return MergedRuns(std::move(runs));
  }

  size_t spills() const { return spills_; }

 private:
  static constexpr size_t kLargestChunk = 16 << 20;
  static constexpr size_t kMostRunsPerLevel = 32;  // Bounds the open files and their buffers.

  void sort_chunk() {
    check_interrupt();
    sorting_.submit([chunk = std::exchange(chunk_, Chunk(chunk_limit_))]() mutable {
      return Chunk(std::move(chunk)).sorted();
    });
  }

  void keep(Run run) {
    run_memory_ += run.memory();
    memory_runs_.push_back(std::move(run));
    if (run_memory_ > options_.buffer_bytes / 2) spill(take_memory_runs(), 0);
  }

  std::vector<Run> take_memory_runs() {
    run_memory_ = 0;
    return std::exchange(memory_runs_, {});
  }

  void spill(std::vector<Run> runs, size_t level) {
    Run file(options_.directory);
    MergedRuns merged(std::move(runs));
    for (size_t done = 1; merged.next(); ++done) {
      file.write(merged.record(), merged.count());
      if (done % (1 << 20) == 0) check_interrupt();
    }
    file.finish_writing();
    ++spills_;
    if (level == disk_levels_.size()) disk_levels_.emplace_back();
    disk_levels_[level].push_back(std::move(file));
    if (disk_levels_[level].size() == kMostRunsPerLevel)
      spill(std::exchange(disk_levels_[level], {}), level + 1);
  }

  SortOptions options_;
  size_t chunk_limit_;
  Chunk chunk_;
  std::vector<Run> memory_runs_;
  size_t run_memory_ = 0, spills_ = 0;
  std::deque<std::vector<Run>> disk_levels_;
  OrderedTasks<Run> sorting_;
};

}  // namespace nmtsmt
