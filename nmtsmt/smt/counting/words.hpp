// Tokenised text as word ids.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "nmtsmt/core/native/tokens.hpp"

namespace nmtsmt::counting {

using Word = uint32_t;

// Numbers words in the order in which they first appear.
class Words {
 public:
  Words(std::initializer_list<std::string_view> reserved) {
    for (auto word : reserved) add(word);
  }

  Word add(std::string_view word) {
    if (2 * size() >= slots_.size()) grow();
    Slot& slot = find(word);
    if (slot.id == kFree) {
      slot.id = Word(size());
      starts_.push_back(spellings_.append(word).size());
    }
    return slot.id;
  }

  void append_line(std::string_view line, std::vector<Word>& ids) {
    for_each_token(line, [&](std::string_view token) { ids.push_back(add(token)); });
  }

  std::string_view operator[](Word id) const {
    return {&spellings_[starts_[id]], starts_[id + 1] - starts_[id]};
  }
  size_t size() const { return starts_.size() - 1; }

 private:
  // Flat arrays and open addressing, since the time goes into cache misses.
  static constexpr Word kFree = ~Word(0);
  struct Slot {
    uint32_t hash = 0;
    Word id = kFree;
  };

  // The word's slot, or a free one that is ready for it.
  Slot& find(std::string_view word) {
    uint32_t hash = uint32_t(std::hash<std::string_view>()(word));
    for (size_t index = hash;; ++index) {
      Slot& slot = slots_[index & (slots_.size() - 1)];
      if (slot.id == kFree) return slot = {hash, kFree};
      if (slot.hash == hash && (*this)[slot.id] == word) return slot;
    }
  }

  void grow() {
    slots_.assign(std::max<size_t>(2 * slots_.size(), 1024), {});
    for (Word id = 0; id < size(); ++id) find((*this)[id]).id = id;
  }

  std::string spellings_;
  std::vector<size_t> starts_{0};
  std::vector<Slot> slots_;
};

}  // namespace nmtsmt::counting
