// Tokenised text as word ids.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace nmtsmt::counting {

using Word = uint32_t;

// Calls visit(token) for each stretch between spaces and tabs.
template <class Visit>
void for_each_token(std::string_view line, Visit&& visit) {
  for (size_t start = 0, end = 0; start < line.size(); start = ++end) {
    while (end < line.size() && line[end] != ' ' && line[end] != '\t') ++end;
    if (end > start) visit(line.substr(start, end - start));
  }
}

// Numbers words in the order in which they first appear.
class Words {
 public:
  Words(std::initializer_list<std::string_view> reserved) {
    for (auto word : reserved) add(word);
  }
  Words(const Words&) = delete;

  Word add(std::string_view word) {
    if (auto found = ids_.find(word); found != ids_.end()) return found->second;
    Word id = Word(spellings_.size());
    ids_.emplace(spellings_.emplace_back(word), id);
    return id;
  }

  void append_line(std::string_view line, std::vector<Word>& ids) {
    for_each_token(line, [&](std::string_view token) { ids.push_back(add(token)); });
  }

  const std::string& operator[](Word id) const { return spellings_[id]; }
  size_t size() const { return spellings_.size(); }

 private:
  std::deque<std::string> spellings_;  // A deque never moves what the keys below point at.
  std::unordered_map<std::string_view, Word> ids_;
};

}  // namespace nmtsmt::counting
