// The checks' loops over letters. texts.py, peers.py and overlap.py are the interface.
#include <nanobind/nanobind.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "nmtsmt/core/native/numpy.hpp"

namespace nb = nanobind;
using namespace nmtsmt;

namespace {

using Indices = InputArray<int64_t, 1>;
template <class T>
using Table = nb::ndarray<const T, nb::ndim<2>, nb::device::cpu>;
using Counts = std::vector<int64_t>;

// Sizes, in which a Latin letter is characters.LETTER.
constexpr int64_t kLetter = 10, kGram = 4 * kLetter, kEdge = 24 * kLetter, kWindow = 14 * kLetter;
constexpr uint32_t kMixer = 0x9E3779B1;
constexpr uint8_t kOtherMark = 1;
constexpr size_t kSeats = 8, kBuckets = 512, kCodePoints = 0x110000;
// Above a byte of seats, holders have those that have the n-gram near their start, and their end.
constexpr int kHead = 8, kTail = 16;

void require(bool condition, const char* fault) {
  if (!condition) throw std::invalid_argument(fault);
}

// The fields of characters.describe.
uint16_t folded(uint32_t described) { return described >> 16 & 0x7FFF; }
uint8_t size_of(uint32_t described) { return described >> 8; }
uint8_t mark_of(uint32_t described) { return described; }
bool is_digit(uint32_t code) { return code - '0' < 10; }

// Whether a mark after a letter is like those of 3.5, 10:30, a.org, e-mail and it's.
bool within_word(uint32_t mark, uint32_t next, bool next_is_letter) {
  if (mark == '-' || mark == '\'' || mark == U'’') return next_is_letter;
  return (mark == '.' || mark == ':') && (next - 'a' < 26 || next == '/' || is_digit(next));
}

struct Letters {
  std::vector<uint16_t> letters;
  std::vector<uint8_t> sizes, gap_marks;
  std::vector<uint32_t> grams;
  Counts starts{0}, reach, hashes, digits, marks, questions, exclamations, gap_text, gap_letter;

  // `known` has what `describe` has said of each code point, or 0.
  Letters(nb::tuple texts, Array<uint32_t, 1> known, nb::callable describe) {
    require(known.size() == kCodePoints, "each code point needs a place");
    size_t room = 3;  // The last n-gram reads this far beyond its letter.
    for (nb::handle text : texts) {
      require(PyUnicode_Check(text.ptr()), "a text is no string");
      room += PyUnicode_GetLength(text.ptr());
    }
    require(room < INT32_MAX, "the texts are too long");
    letters.resize(room), sizes.resize(room), grams.resize(room);
    std::vector<uint32_t> codes, described;
    for (nb::handle text : texts) {
      size_t length = PyUnicode_GetLength(text.ptr());
      codes.resize(length + 2), described.resize(length + 2);
      if (!PyUnicode_AsUCS4(text.ptr(), &codes[1], length + 1, true)) throw nb::python_error();
      for (size_t i = 1; i <= length; ++i) {
        if (!known(codes[i])) known(codes[i]) = nb::cast<uint32_t>(describe(codes[i]));
        described[i] = known(codes[i]);
      }
      described.back() = 0;
      read(codes.data(), described.data(), length);
    }
    grams.resize(starts.back()), reach.resize(starts.back() + 1);
    for (size_t i = 0; i < grams.size(); ++i) reach[i + 1] = reach[i] + sizes[i];
  }

  size_t count() const { return starts.size() - 1; }

  size_t checked(int64_t text) const {
    require(size_t(text) < count(), "there is no such text");
    return text;
  }

  // Adds a text, which has a 0 before it and after it.
  void read(const uint32_t* codes, const uint32_t* described, size_t length) {
    int64_t letter = starts.back(), gap = -1, digit_hash = 0, marked = 0, asked = 0, exclaimed = 0;
    uint16_t* const to_letters = letters.data();
    uint8_t* const to_sizes = sizes.data();
    for (size_t i = 1; i <= length; ++i) {
      uint32_t code = codes[i], own = described[i], next = described[i + 1];
      to_letters[letter] = folded(own), to_sizes[letter] = size_of(own);
      letter += size_of(own) > 0;
      if (is_digit(folded(own))) {
        uint32_t pair = (folded(own) + (is_digit(folded(next)) ? folded(next) << 8 : 0)) * kMixer;
        digit_hash += pair * pair >> 8;
      } else if (mark_of(own)) {
        ++marked;
        asked += code == '?' || code == U'？' || code == U'؟';
        exclaimed += code == '!' || code == U'！';
        if (std::exchange(gap, letter) != letter) {
          gap_text.push_back(count()), gap_letter.push_back(gap), gap_marks.push_back(0);
        }
        bool inner = size_of(described[i - 1]) && within_word(code, codes[i + 1], size_of(next));
        gap_marks.back() |= inner ? kOtherMark : mark_of(own);
      }
    }
    to_letters[letter] = 0;
    hashes.push_back(hash_grams(starts.back(), letter)), starts.push_back(letter);
    digits.push_back(digit_hash), marks.push_back(marked);
    questions.push_back(asked), exclamations.push_back(exclaimed);
  }

  // At each letter, a hash of about four Latin letters, three kana or two Han characters.
  int64_t hash_grams(size_t start, size_t stop) {
    for (size_t i = start; i < stop; ++i) {
      uint32_t gram = letters[i] * kMixer;
      uint16_t covered = 0;
      for (size_t j = 1; j < 4; ++j) {
        covered += sizes[i + j - 1];
        gram = (gram + uint16_t(letters[i + j] * (covered < kGram))) * kMixer;
      }
      grams[i] = gram;
    }
    return std::accumulate(grams.begin() + start, grams.begin() + stop, int64_t(0));
  }

  // For each of `texts` and each of its `others`, the weight of the distinct letters that both
  // have: as a share of the text's own, and of the other's.
  nb::object shared(Indices texts, Table<int64_t> others) const {
    require(others.shape(0) == texts.size(), "each text needs a row of others");
    using Weights = std::array<uint8_t, kBuckets>;
    std::vector<Weights> weights;
    Counts places(count(), -1), totals;
    auto place = [&](int64_t text) {
      if (places[checked(text)] < 0) {
        places[text] = weights.size();
        Weights& own = weights.emplace_back();
        for (auto i = starts[text]; i < starts[text + 1]; ++i) {
          own[letters[i] % kBuckets] = sizes[i] / 7;
        }
        totals.push_back(std::max<int>(std::accumulate(own.begin(), own.end(), uint16_t(0)), 1));
      }
      return places[text];
    };
    std::vector<double> shares(2 * others.size());
    for (size_t row = 0, n = 0; row < texts.size(); ++row) {
      for (size_t column = 0; column < others.shape(1); ++column, ++n) {
        size_t own = place(texts(row)), other = place(others(row, column));
        uint16_t both = 0;
        for (size_t b = 0; b < kBuckets; ++b) both += std::min(weights[own][b], weights[other][b]);
        shares[n] = double(both) / totals[own];
        shares[others.size() + n] = double(both) / totals[other];
      }
    }
    return to_numpy(std::move(shares), {2, texts.size(), others.shape(1)});
  }
};

// `seats` has a byte for each text: the seats that it has. `allowed` has those of its peers.
struct Matches {
  const Letters& texts;
  std::vector<uint8_t> allowed;
  std::vector<uint32_t> holders;
  Counts shared, supported, votes;
  std::vector<double> repeated, copies;

  Matches(const Letters& texts, Indices offsets, InputArray<uint8_t, 1> seats,
          InputArray<uint8_t, 1> peers)
      : texts(texts), allowed(peers.data(), peers.data() + peers.size()) {
    size_t count = texts.count(), letters = texts.grams.size();
    require(seats.size() == count && allowed.size() == count, "each text needs its seats");
    check_offsets(offsets, count);
    nb::gil_scoped_release released;
    holders.resize(letters), supported.resize(letters + 1), votes.resize(letters + 1);
    shared.resize(count * kSeats), repeated.resize(count), copies.resize(count);
    std::vector<uint32_t> periods(letters);
    for (size_t s = 0; s + 1 < offsets.size(); ++s) {
      match(offsets(s), offsets(s + 1), seats.data(), periods);
    }
    for (size_t text = 0; text < count; ++text) tally(text), find_repeats(text, periods);
  }

  // Finds the holders of one segment's n-grams, and how far on each occurs again in its text.
  void match(size_t first, size_t last, const uint8_t* seats, std::vector<uint32_t>& periods) {
    struct Slot {
      uint32_t key, holders;
      int32_t latest = -1;
    };
    const Counts &starts = texts.starts, &reach = texts.reach;
    size_t capacity = 16;
    while (capacity < 2 * size_t(starts[last] - starts[first])) capacity *= 2;
    std::vector<Slot> table(capacity);
    for (size_t text = first; text < last; ++text) {
      int64_t start = starts[text], stop = starts[text + 1];
      int64_t head = reach[start] + kEdge, tail = reach[stop] - kEdge;
      for (int64_t i = start; i < stop; ++i) {
        uint32_t key = texts.grams[i] >> 6, at = uint64_t(key * kMixer) * capacity >> 32;
        while ((table[at].latest >= 0) & (table[at].key != key)) at = (at + 1) & (capacity - 1);
        Slot& slot = table[at];
        if (slot.latest >= start) periods[slot.latest] = i - slot.latest;
        uint32_t places = 1 | (reach[i] < head) << kHead | (reach[i] >= tail) << kTail;
        slot = {key, slot.holders | seats[text] * places, int32_t(i)};
        holders[i] = at;
      }
    }
    for (int64_t i = starts[first]; i < starts[last]; ++i) holders[i] = table[holders[i]].holders;
  }

  void tally(size_t text) {
    // A byte's bits, each in a byte of its own, so that one addition counts for all seats.
    static const auto spread = [] {
      std::array<uint64_t, 256> table{};
      for (size_t n = 1; n < table.size(); ++n) table[n] = table[n / 2] << 8 | n % 2;
      return table;
    }();
    for (int64_t i = texts.starts[text], stop = texts.starts[text + 1]; i < stop;) {
      uint64_t counts = 0;
      for (int64_t full = std::min(stop, i + UINT8_MAX); i < full; ++i) {
        uint8_t held = holders[i] & allowed[text];
        counts += spread[uint8_t(holders[i])];
        supported[i + 1] = supported[i] + (held > 0);
        votes[i + 1] = votes[i] + (spread[held] * spread[UINT8_MAX] >> 56);
      }
      for (size_t s = 0; s < kSeats; ++s) shared[text * kSeats + s] += uint8_t(counts >> 8 * s);
    }
  }

  void find_repeats(size_t text, const std::vector<uint32_t>& periods) {
    std::pair<double, double> longest;
    for (int64_t i = texts.starts[text], stop = texts.starts[text + 1]; i < stop; ++i) {
      int64_t start = i, period = 0;
      for (; i < stop && periods[i]; ++i) period = std::max<int64_t>(period, periods[i]);
      if (!period) continue;
      // The last n-grams of a unit reach beyond its last copy.
      int64_t length = i - start + (kGram - 1) / texts.sizes[start];
      if (length < period) continue;
      double size = texts.reach[std::min(start + length, stop)] - texts.reach[start];
      longest = std::max(longest, {size / kLetter, 1 + double(length) / period});
    }
    repeated[text] = longest.first, copies[text] = longest.second;
  }

  nb::object like_edge(Indices numbers, Indices letters, bool end) const {
    require(numbers.size() == letters.size(), "each text needs a letter");
    std::vector<double> shares(numbers.size());
    for (size_t n = 0; n < numbers.size(); ++n) {
      size_t text = texts.checked(numbers(n));
      int64_t start = texts.starts[text], stop = texts.starts[text + 1], letter = letters(n);
      require(start <= letter && letter <= stop, "the letter is outside its text");
      int inside = 0, matched = 0;
      for (int64_t i = letter - end; start <= i && i < stop; i += end ? -1 : 1, ++inside) {
        if (inside == kWindow / kLetter) break;
        if (std::abs(texts.reach[i] - texts.reach[letter]) > kWindow) break;
        matched += (holders[i] >> (end ? kTail : kHead) & allowed[text]) > 0;
      }
      shares[n] = double(matched) / std::max(inside, 1);
    }
    return to_numpy(std::move(shares));
  }
};

// The lower and the upper median of each row's `counted` values; 0 if it has none.
nb::object medians(Table<double> table, Table<bool> counted) {
  size_t rows = table.shape(0), columns = table.shape(1);
  require(counted.shape(0) == rows && counted.shape(1) == columns, "the shapes differ");
  require(columns <= kSeats, "there are more columns than seats");
  std::vector<double> found(2 * rows);
  for (size_t row = 0; row < rows; ++row) {
    std::array<double, kSeats> ordered;
    ordered.fill(INFINITY);
    size_t count = 0;
    for (size_t column = 0; column < columns; ++column) {
      double value = counted(row, column) ? table(row, column) : INFINITY;
      count += counted(row, column);
      for (size_t i = kSeats - 1; i > 0; --i) {
        ordered[i] = std::max(ordered[i - 1], std::min(ordered[i], value));
      }
      ordered[0] = std::min(ordered[0], value);
    }
    if (count) found[row] = ordered[(count - 1) / 2], found[rows + row] = ordered[count / 2];
  }
  return to_numpy(std::move(found), {2, rows});
}

// A member as a read-only array, which keeps its owner alive.
template <class Owner, class T>
auto view(std::vector<T> Owner::*member) {
  return [member](const Owner& owner) {
    static const T nothing{};
    const std::vector<T>& values = owner.*member;
    return nb::ndarray<nb::numpy, const T>(values.empty() ? &nothing : values.data(),
                                           {values.size()}, nb::find(owner));
  };
}

}  // namespace

NB_MODULE(_letters, module) {
  module.def("medians", &medians);
  nb::class_<Letters>(module, "Letters")
      .def(nb::init<nb::tuple, Array<uint32_t, 1>, nb::callable>())
      .def("shared", &Letters::shared)
      .def_prop_ro("starts", view(&Letters::starts))
      .def_prop_ro("reach", view(&Letters::reach))
      .def_prop_ro("grams", view(&Letters::grams))
      .def_prop_ro("hashes", view(&Letters::hashes))
      .def_prop_ro("digits", view(&Letters::digits))
      .def_prop_ro("marks", view(&Letters::marks))
      .def_prop_ro("questions", view(&Letters::questions))
      .def_prop_ro("exclamations", view(&Letters::exclamations))
      .def_prop_ro("gap_text", view(&Letters::gap_text))
      .def_prop_ro("gap_letter", view(&Letters::gap_letter))
      .def_prop_ro("gap_marks", view(&Letters::gap_marks));
  nb::class_<Matches>(module, "Matches")
      .def(nb::init<const Letters&, Indices, InputArray<uint8_t, 1>, InputArray<uint8_t, 1>>(),
           nb::keep_alive<1, 2>())
      .def("like_edge", &Matches::like_edge)
      .def_prop_ro("shared", view(&Matches::shared))
      .def_prop_ro("supported", view(&Matches::supported))
      .def_prop_ro("votes", view(&Matches::votes))
      .def_prop_ro("repeated", view(&Matches::repeated))
      .def_prop_ro("copies", view(&Matches::copies));
}
