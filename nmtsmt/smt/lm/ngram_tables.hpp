// The compiled language model: a header, then one open hash table per order.
//
// There is no vocabulary. A word is the hash of its text, and an n-gram's key extends its last
// word with the earlier ones, newest first, so a query finds longer matches one word at a time.
//
// Version 3 is a model of word classes. Its n-grams are of class numbers, and one more table has
// each word's class in place of a signature. Any other word is of class 0.
#pragma once

#include <cmath>

#include "nmtsmt/core/native/mapped_file.hpp"
#include "nmtsmt/core/native/text_hash.hpp"

namespace nmtsmt::lm {

constexpr FormatTag kFormat{{'\0', 'n', 'm', 't', 's', 'l', 'm', '\n'}, 2};
constexpr FormatTag kClassFormat{{'\0', 'n', 'm', 't', 's', 'l', 'm', '\n'}, 3};
constexpr uint32_t kMaxOrder = 9;
constexpr float kLn10 = 2.302585093f;

// The special words are the hash of no text, so "<s>" in a sentence is just an unknown word.
constexpr uint64_t kBegin = scramble(1), kEnd = scramble(2), kUnknown = scramble(3);

// What stands for a word that a model's file names.
inline uint64_t word_key(std::string_view word) {
  if (!word.empty() && word[0] == '<') {
    if (word == "<s>") return kBegin;
    if (word == "</s>") return kEnd;
    if (word == "<unk>" || word == "<UNK>") return kUnknown;
  }
  return hash_word(word);
}

struct Header {
  FormatTag format;
  uint32_t order;
  uint32_t has_gaps;  // Pruning has removed some n-gram that a longer one ends with.
  uint64_t slots[kMaxOrder];
  uint64_t class_slots;
  uint64_t padding[3];  // To whole cache lines.
};

// A word's bit in a signature, which is a 16-bit sketch of a set of words.
inline uint16_t signature_bit(uint64_t word) { return uint16_t(1 << word % 16); }

// Values are natural logarithms.
struct Entry {
  // Zero in an empty slot. Otherwise the key's low 48 bits, as its high bits choose the slot, and
  // then the signature of the words that extend this n-gram to the left. That rules out most
  // absent n-grams without a visit to their table, which would miss the processor's cache.
  uint64_t tag;
  float probability;
  float backoff;  // Minus zero if no later word can depend on this n-gram.

  static uint64_t tag_of(uint64_t key) { return key << 16; }
  uint16_t signature() const { return uint16_t(tag); }
  bool matters_as_context() const { return backoff != 0 || !std::signbit(backoff); }
};

struct Table {
  Entry* entries = nullptr;
  uint64_t slots = 0;

  // The key's entry, or the empty one where it belongs; null only if damage has filled the table.
  Entry* slot(uint64_t key) const {
    uint64_t at = scale_hash(key, slots);
    for (uint64_t left = slots; left > 0; --left) {
      if (uint64_t tag = entries[at].tag; tag == 0 || (tag ^ Entry::tag_of(key)) >> 16 == 0)
        return entries + at;
      if (++at == slots) at = 0;
    }
    return nullptr;
  }

  Entry* find(uint64_t key) const {
    Entry* entry = slot(key);
    return entry && entry->tag ? entry : nullptr;
  }

  void prefetch(uint64_t key) const {
    __builtin_prefetch(entries + scale_hash(key, slots));
    // GCC deletes calls to functions that only prefetch, as having no effect. This counts as one.
    __asm__ volatile("");
  }
};

// Points tables[n - 1] at the n-grams of `file`, and returns the table of classes.
inline Table locate_tables(const MappedFile& file, const Header& header, Table* tables) {
  if (header.order < 1 || header.order > kMaxOrder) file.damaged();
  uint64_t offset = sizeof(Header);
  for (uint32_t n = 0; n < header.order; ++n) {
    tables[n] = {file.array<Entry>(offset, header.slots[n]), header.slots[n]};
    offset += header.slots[n] * sizeof(Entry);
  }
  Table classes{file.array<Entry>(offset, header.class_slots), header.class_slots};
  if (offset + classes.slots * sizeof(Entry) != file.size()) file.damaged();
  return classes;
}

}  // namespace nmtsmt::lm
