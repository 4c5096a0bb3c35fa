// 64-bit hashes that stand in for words and phrases.
//
// Compiled files store them: a change here needs a new version of each of those formats.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "nmtsmt/core/native/tokens.hpp"

namespace nmtsmt {

constexpr uint64_t scramble(uint64_t value) {
  value = (value ^ (value >> 32)) * 0xD6E8FEB86659FD93;
  value = (value ^ (value >> 32)) * 0xD6E8FEB86659FD93;
  return value ^ (value >> 32);
}

// The hash of a sequence, from that of its start and one more item. Sequences start from zero.
constexpr uint64_t extend_hash(uint64_t hash, uint64_t item) {
  return scramble(hash * 0x9E3779B97F4A7C15 + item + 0x632BE59BD9B4E019);
}

inline uint64_t hash_word(std::string_view word) {
  uint64_t hash = scramble(word.size()), block = 0;
  for (; word.size() > 8; word.remove_prefix(8)) {
    std::memcpy(&block, word.data(), 8);
    hash = extend_hash(hash, block);
  }
  block = 0;
  for (char byte : word) block = block << 8 | uint8_t(byte);
  return extend_hash(hash, block);
}

// Maps a hash evenly onto the numbers below `size`, keeping the order of hashes.
inline uint64_t scale_hash(uint64_t hash, uint64_t size) {
  return uint64_t((static_cast<unsigned __int128>(hash) * size) >> 64);
}

// Replaces `words` with the hashes of the tokens of `text`.
inline void hash_tokens(std::string_view text, std::vector<uint64_t>& words) {
  words.clear();
  for_each_token(text, [&](std::string_view token) { words.push_back(hash_word(token)); });
}

inline uint64_t hash_phrase(const std::vector<uint64_t>& words) {
  uint64_t hash = 0;
  for (uint64_t word : words) hash = extend_hash(hash, word);
  return hash;
}

}  // namespace nmtsmt
