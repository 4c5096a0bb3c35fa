// Sorted sequences of counted records, in memory or on disk, and their merging.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "nmtsmt/core/native/record.hpp"

namespace nmtsmt {

constexpr size_t kMaxRecordBytes = 4096;

// Written once, then read once. A record is stored as what it adds to the one before.
class Run {
 public:
  Run() = default;

  // The file has no name, so it goes when the process does, however that ends.
  explicit Run(const std::string& directory) : directory_(directory) {
    std::string name = directory + "/.sort-XXXXXX";
    int descriptor = mkstemp(name.data());
    if (descriptor < 0) fail();
    unlink(name.c_str());
    file_.reset(fdopen(descriptor, "w+b"));
    if (!file_) fail();
  }

  // The record is a view into a Bytes.
  void write(std::string_view record, uint64_t count) {
    size_t shared = common_prefix(record, record_);
    put_number(bytes_, shared);
    put_number(bytes_, record.size() - shared);
    put_number(bytes_, count);
    bytes_.append_padded(record.substr(shared));
    record_.clear();
    record_.append_padded(record);
    if (file_ && bytes_.size() >= kBlockBytes) flush();
  }

  void finish_writing() {
    if (file_) {
      flush();
      if (std::fseek(file_.get(), 0, SEEK_SET) != 0) fail();
    }
    bytes_.reserve(bytes_.size());
  }

  // Moves to the next record; false at the end.
  bool next() {
    if (file_ && bytes_.size() - position_ < 2 * kMaxRecordBytes) refill();
    if (position_ == bytes_.size()) return false;
    std::string_view rest = std::string_view(bytes_).substr(position_);
    size_t shared = take_number(rest), added = take_number(rest);
    count_ = take_number(rest);
    record_.truncate(shared);
    record_.append_padded(rest.substr(0, added));
    position_ = bytes_.size() - rest.size() + added;
    return true;
  }

  std::string_view record() const { return record_; }
  uint64_t count() const { return count_; }
  size_t memory() const { return bytes_.size(); }

 private:
  static constexpr size_t kBlockBytes = 1 << 16;
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void flush() {
    if (std::fwrite(bytes_.data(), 1, bytes_.size(), file_.get()) != bytes_.size()) fail();
    bytes_.clear();
  }

  void refill() {
    if (std::feof(file_.get())) return;
    Bytes block;
    block.reserve(kBlockBytes);
    block.append(std::string_view(bytes_).substr(std::exchange(position_, 0)));
    size_t kept = block.size(), room = kBlockBytes - kept;
    block.truncate(kept + std::fread(block.extend(room), 1, room, file_.get()));
    bytes_ = std::move(block);
    if (std::ferror(file_.get())) fail();
  }

  [[noreturn]] void fail() const {
    int cause = errno;
    nanobind::gil_scoped_acquire gil;
    errno = cause;
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, directory_.c_str());
    throw nanobind::python_error();
  }

  std::string directory_;
  std::unique_ptr<std::FILE, Close> file_;
  Bytes bytes_, record_;
  size_t position_ = 0;
  uint64_t count_ = 0;
};

// Reads several runs as one, adding up the counts of equal records.
class MergedRuns {
 public:
  explicit MergedRuns(std::vector<Run> runs) : runs_(std::move(runs)) {
    for (Run& run : runs_)
      if (run.next()) heap_.push_back(head_of(run));
    std::sort(heap_.begin(), heap_.end(), before);
  }

  bool next() {
    if (heap_.empty()) return false;
    uint64_t prefix = heap_[0].prefix;
    record_.clear();
    record_.append_padded(heap_[0].run->record());
    count_ = 0;
    do {
      count_ += heap_[0].run->count();
      advance_first();
    } while (!heap_.empty() && heap_[0].prefix == prefix &&
             compare_records(heap_[0].run->record(), record_, 8) == 0);
    return true;
  }

  std::string_view record() const { return record_; }
  uint64_t count() const { return count_; }

 private:
  struct Head {
    uint64_t prefix;
    Run* run;
  };

  static Head head_of(Run& run) { return {sort_prefix(run.record()), &run}; }

  static bool before(const Head& a, const Head& b) {
    if (a.prefix != b.prefix) return a.prefix < b.prefix;
    return compare_records(a.run->record(), b.run->record(), 8) < 0;
  }

  void advance_first() {
    Head moving = heap_.back();
    if (Run& run = *heap_[0].run; run.next()) {
      moving = head_of(run);
    } else {
      Run finished = std::move(run);  // Frees its memory or disk space now.
      heap_.pop_back();
      if (heap_.empty()) return;
    }
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < heap_.size(); hole = child) {
      if (child + 1 < heap_.size()) child += before(heap_[child + 1], heap_[child]);
      if (!before(heap_[child], moving)) break;
      heap_[hole] = heap_[child];
    }
    heap_[hole] = moving;
  }

  std::vector<Run> runs_;
  std::vector<Head> heap_;
  Bytes record_;
  uint64_t count_ = 0;
};

}  // namespace nmtsmt
