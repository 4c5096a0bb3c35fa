// NumPy arrays in and out of the extension modules.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <vector>

namespace nmtsmt {

template <class T, size_t Dimensions>
using Array =
    nanobind::ndarray<T, nanobind::ndim<Dimensions>, nanobind::c_contig, nanobind::device::cpu>;
template <class T, size_t Dimensions>
using InputArray = Array<const T, Dimensions>;

// Hands a vector's memory to a new array. Needs the GIL.
template <class T>
nanobind::object to_numpy(std::vector<T> values, std::initializer_list<size_t> shape) {
  values.reserve(1);  // An empty array needs an address too.
  auto* owned = new std::vector<T>(std::move(values));
  nanobind::capsule owner(owned, [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  return nanobind::cast(nanobind::ndarray<nanobind::numpy, T>(owned->data(), shape, owner));
}

template <class T>
nanobind::object to_numpy(std::vector<T> values) {
  size_t size = values.size();
  return to_numpy(std::move(values), {size});
}

// Checks that `offsets` divides `rows` rows into consecutive segments.
inline void check_offsets(const InputArray<int64_t, 1>& offsets, size_t rows) {
  bool valid = offsets.size() > 0 && offsets(0) == 0 && size_t(offsets(offsets.size() - 1)) == rows;
  for (size_t i = 1; valid && i < offsets.size(); ++i) valid = offsets(i - 1) <= offsets(i);
  if (!valid) throw nanobind::value_error("the offsets must rise from 0 to the number of rows");
}

}  // namespace nmtsmt
