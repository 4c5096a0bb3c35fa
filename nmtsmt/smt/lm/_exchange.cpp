// Word classes by the exchange algorithm (Kneser and Ney, 1993; Martin, Liermann and Ney, 1998).
//
// Each word in turn moves to the class under which a class bigram model finds the text likeliest.
// With f(n) = n log n, that likelihood is the sum of f over the counts of class bigrams, less twice
// its sum over the counts of classes. Rare words stay in class 0, and the boundary in the last.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>

#include <cmath>

#include "nmtsmt/smt/counting/words.hpp"

namespace nb = nanobind;
using nmtsmt::counting::Word;

namespace {

class Exchange {
 public:
  // Returns its number of words.
  size_t add_sentence(std::string_view line) {
    size_t before = text_.size();
    words_.append_line(line, text_);
    text_.push_back(kBoundary);
    return text_.size() - before - 1;
  }

  // Deals the words that occur `least` times into the classes 1 to `classes`, commonest first.
  void start(uint16_t classes, uint64_t least) {
    if (classes == 0 || width_) throw std::invalid_argument("start once, with some classes");
    width_ = size_t(classes) + 2;
    counts_.assign(words_.size(), 0);
    for (size_t i = 1; i < text_.size(); ++i) ++counts_[text_[i]];
    for (Word word = 1; word < words_.size(); ++word)
      if (counts_[word] >= least) movable_.push_back(word);
    std::stable_sort(movable_.begin(), movable_.end(),
                     [this](Word a, Word b) { return counts_[a] > counts_[b]; });
    class_of_.assign(words_.size(), 0);
    class_of_[kBoundary] = classes + 1;
    for (size_t i = 0; i < movable_.size(); ++i) class_of_[movable_[i]] = 1 + i % classes;
    sizes_.assign(width_, 0);
    for (Word word = 0; word < words_.size(); ++word) sizes_[class_of_[word]] += counts_[word];
    for (int side : {0, 1}) count_neighbours(side);
    text_ = {};
    for (size_t n = 0; n < kTabulated; ++n) tabulated_.push_back(n ? n * std::log(n) : 0);
  }

  // One pass over the words. Returns how many of them moved.
  size_t improve() {
    size_t moved = 0;
    for (Word word : movable_) {
      look_around(word);
      size_t old = class_of_[word];
      change(word, old, -1);
      change(word, class_of_[word] = best_class(word, old), 1);
      moved += class_of_[word] != old;
    }
    return moved;
  }

  nb::dict classes() const {
    nb::dict result;
    for (Word word : movable_) result[nb::cast(words_[word])] = class_of_[word];
    return result;
  }

 private:
  static constexpr Word kBoundary = 0;
  static constexpr size_t kTabulated = 1 << 16;

  // The bigrams, seen from their first word or from their second.
  struct Side {
    std::vector<std::vector<std::pair<Word, uint32_t>>> neighbours;  // By word, with counts.
    std::vector<int64_t> bigrams;  // By the neighbour's class, and then by the word's.
    std::vector<int64_t> around;   // The word in hand's neighbours by class, itself left out.
  };

  double f(int64_t n) const { return size_t(n) < kTabulated ? tabulated_[n] : n * std::log(n); }

  void count_neighbours(int number) {
    Side& side = sides_[number];
    std::vector<uint64_t> pairs;
    for (size_t i = 1; i < text_.size(); ++i)
      pairs.push_back(uint64_t(text_[i - 1 + number]) << 32 | text_[i - number]);
    std::sort(pairs.begin(), pairs.end());
    side.neighbours.resize(words_.size());
    side.bigrams.assign(width_ * width_, 0);
    for (uint64_t pair : pairs) {
      auto& list = side.neighbours[pair >> 32];
      if (list.empty() || list.back().first != Word(pair)) list.emplace_back(Word(pair), 0);
      ++list.back().second;
      ++side.bigrams[class_of_[Word(pair)] * width_ + class_of_[pair >> 32]];
    }
  }

  void look_around(Word word) {
    repeats_ = 0;
    for (Side& side : sides_) {
      side.around.assign(width_, 0);
      for (auto [other, count] : side.neighbours[word]) {
        if (other == word) repeats_ = count;
        if (other != word) side.around[class_of_[other]] += count;
      }
    }
  }

  // Adds the word in hand to a class, or takes it out.
  void change(Word word, size_t own, int sign) {
    sizes_[own] += sign * int64_t(counts_[word]);
    for (int number : {0, 1}) {
      Side &side = sides_[number], &opposite = sides_[1 - number];
      side.bigrams[own * width_ + own] += sign * repeats_;
      for (size_t other = 0; other < width_; ++other) {
        if (!side.around[other]) continue;
        side.bigrams[other * width_ + own] += sign * side.around[other];
        opposite.bigrams[own * width_ + other] += sign * side.around[other];
      }
    }
  }

  size_t best_class(Word word, size_t old) {
    gains_.resize(width_);
    for (size_t own = 0; own < width_; ++own) {
      // The loops below add both sides to a class's bigram with itself as if it were two.
      int64_t same = sides_[0].bigrams[own * width_ + own];
      int64_t first = sides_[0].around[own], second = sides_[1].around[own];
      gains_[own] = f(same + first + second + repeats_) - f(same + first) - f(same + second) +
                    f(same) - 2 * (f(sizes_[own] + counts_[word]) - f(sizes_[own]));
    }
    for (const Side& side : sides_) {
      for (size_t other = 0; other < width_; ++other) {
        const int64_t count = side.around[other], *row = &side.bigrams[other * width_];
        for (size_t own = 0; count && own < width_; ++own)
          gains_[own] += f(row[own] + count) - f(row[own]);
      }
    }
    gains_[old] += 1e-6;  // Rounding alone moves no word.
    return std::max_element(gains_.begin() + 1, gains_.end() - 1) - gains_.begin();
  }

  nmtsmt::counting::Words words_{""};
  std::vector<Word> text_{kBoundary}, movable_;
  std::vector<uint64_t> counts_;
  std::vector<uint32_t> class_of_;
  std::vector<int64_t> sizes_;
  size_t width_ = 0;
  Side sides_[2];
  int64_t repeats_ = 0;  // How often the word in hand follows itself.
  std::vector<double> tabulated_, gains_;
};

}  // namespace

NB_MODULE(_exchange, module) {
  using NoGil = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Exchange>(module, "Exchange")
      .def(nb::init<>())
      .def("add_sentence", &Exchange::add_sentence)
      .def("start", &Exchange::start, NoGil())
      .def("improve", &Exchange::improve, NoGil())
      .def("classes", &Exchange::classes);
}
