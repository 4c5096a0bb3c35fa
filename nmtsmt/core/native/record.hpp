// Records: numbers packed into bytes, so that comparing the bytes compares the numbers in turn.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace nmtsmt {

// Like std::string, but with short appends inlined, and always kSlack readable bytes past its end.
class Bytes {
 public:
  static constexpr size_t kSlack = 16;

  void push_back(char byte) { *extend(1) = byte; }
  void append(std::string_view bytes) {
    std::copy_n(bytes.data(), bytes.size(), extend(bytes.size()));
  }

  // Only for a view into another Bytes, as it may read into the slack.
  void append_padded(std::string_view bytes) {
    if (bytes.size() > kSlack) return append(bytes);
    std::memcpy(extend(bytes.size()), bytes.data(), kSlack);
  }

  // Adds `count` bytes for the caller to fill.
  char* extend(size_t count) {
    if (size_ + count + kSlack > capacity_) reserve(2 * (size_ + count));
    return data_.get() + std::exchange(size_, size_ + count);
  }

  // Leaves room for exactly `count` bytes, which is no less than the size.
  void reserve(size_t count) {
    std::unique_ptr<char[]> moved(new char[count + kSlack]);
    std::copy_n(data_.get(), size_, moved.get());
    data_ = std::move(moved);
    capacity_ = count + kSlack;
  }

  void truncate(size_t size) { size_ = size; }
  void clear() { size_ = 0; }
  size_t size() const { return size_; }
  const char* data() const { return data_.get(); }
  operator std::string_view() const { return {data(), size_}; }

 private:
  std::unique_ptr<char[]> data_;
  size_t size_ = 0, capacity_ = 0;
};

// Appends a number below 2^56. The first byte's leading ones count the bytes that follow it.
inline void put_number(Bytes& record, uint64_t number) {
  if (number < 0x80) return record.push_back(char(number));
  int extra = (63 - __builtin_clzll(number)) / 7;
  record.push_back(char((0xFF00 >> extra) | (number >> (8 * extra))));
  while (extra-- > 0) record.push_back(char(number >> (8 * extra)));
}

// Floats are carried along; they do not sort by value.
inline void put_float(Bytes& record, float value) {
  std::memcpy(record.extend(sizeof value), &value, sizeof value);
}

// Each take_ function removes what it returns from the front of `record`.
inline uint64_t take_number(std::string_view& record) {
  uint64_t number = uint8_t(record[0]);
  int extra = 0;
  if (number >= 0x80) {
    extra = __builtin_clz(~(uint32_t(number) << 24));
    number &= 0x7F >> extra;
    for (int i = 1; i <= extra; ++i) number = number << 8 | uint8_t(record[i]);
  }
  record.remove_prefix(1 + extra);
  return number;
}

inline float take_float(std::string_view& record) {
  float value;
  std::memcpy(&value, record.data(), sizeof value);
  record.remove_prefix(sizeof value);
  return value;
}

// Takes the numbers up to and including the first that equals `end`.
inline std::string_view take_through(std::string_view& record, uint64_t end) {
  std::string_view whole = record;
  while (take_number(record) != end) {
  }
  return whole.substr(0, whole.size() - record.size());
}

// Eight bytes from `depth` on, padded with zeros, as a number that sorts as they do.
// The record is a view into a Bytes.
inline uint64_t sort_prefix(std::string_view record, size_t depth = 0) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  if (depth >= record.size()) return 0;
  uint64_t bytes;
  std::memcpy(&bytes, record.data() + depth, sizeof bytes);
  size_t padding = 8 - std::min<size_t>(record.size() - depth, 8);
  return __builtin_bswap64(bytes) & (~uint64_t(0) << (8 * padding));
}

// The order of two views into Bytes: negative, zero or positive.
inline int compare_records(std::string_view a, std::string_view b, size_t depth = 0) {
  for (; depth < std::min(a.size(), b.size()); depth += 8) {
    uint64_t first = sort_prefix(a, depth), second = sort_prefix(b, depth);
    if (first != second) return first < second ? -1 : 1;
  }
  return int(a.size()) - int(b.size());
}

// The number of bytes at the start of two views into Bytes that are the same.
inline size_t common_prefix(std::string_view a, std::string_view b) {
  size_t most = std::min(a.size(), b.size());
  for (size_t depth = 0; depth < most; depth += 8) {
    if (uint64_t difference = sort_prefix(a, depth) ^ sort_prefix(b, depth))
      return std::min(most, depth + __builtin_clzll(difference) / 8);
  }
  return most;
}

}  // namespace nmtsmt
