// Records: numbers packed into bytes, so that comparing the bytes compares the numbers in turn.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace nmtsmt {

// Appends a number below 2^56. The first byte's leading ones count the bytes that follow it.
inline void put_number(std::string& record, uint64_t number) {
  if (number < 0x80) return record.push_back(char(number));
  int extra = (63 - __builtin_clzll(number)) / 7;
  record.push_back(char((0xFF00 >> extra) | (number >> (8 * extra))));
  while (extra-- > 0) record.push_back(char(number >> (8 * extra)));
}

// Floats are carried along; they do not sort by value.
inline void put_float(std::string& record, float value) {
  record.append(reinterpret_cast<const char*>(&value), sizeof value);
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
inline uint64_t sort_prefix(std::string_view record, size_t depth = 0) {
  uint64_t prefix = 0;
  if (depth + 8 <= record.size()) {
    for (size_t i = 0; i < 8; ++i) prefix = prefix << 8 | uint8_t(record[depth + i]);
    return prefix;
  }
  for (size_t i = 0; depth + i < record.size(); ++i)
    prefix |= uint64_t(uint8_t(record[depth + i])) << (56 - 8 * i);
  return prefix;
}

}  // namespace nmtsmt
