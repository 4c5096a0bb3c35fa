// Compiles phrase and reordering tables.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "nmtsmt/smt/decoding/table_compiler.hpp"

namespace nb = nanobind;
using namespace nmtsmt::decoding;

namespace {

template <class Make>
nb::bytes bytes_without_gil(Make&& make) {
  std::string bytes;
  {
    nb::gil_scoped_release release;
    bytes = make();
  }
  return nb::bytes(bytes.data(), bytes.size());
}

}  // namespace

NB_MODULE(_table_compiler, module) {
  nmtsmt::translate_file_errors();
  module.attr("MAGIC") = nb::bytes(kTableFormat.magic, sizeof kTableFormat.magic);
  module.attr("VERSION") = kTableFormat.version;

  nb::class_<TableCompiler>(module, "TableCompiler")
      .def("__init__",
           [](TableCompiler* self, std::string file_name, std::string feature, bool phrases,
              bool aligned, uint64_t width, size_t buffer_bytes, size_t threads,
              std::filesystem::path scratch) {
             new (self) TableCompiler(std::move(file_name), feature, phrases, aligned, width,
                                      {buffer_bytes, threads, scratch.string()});
           })
      .def_prop_ro("found_links", &TableCompiler::found_links)
      .def("feed",
           [](TableCompiler& compiler, nb::bytes block) {
             std::string_view text(block.c_str(), block.size());
             return bytes_without_gil([&] { return compiler.feed(text); });
           })
      .def("drain", [](TableCompiler& compiler) {
        return bytes_without_gil([&] { return compiler.drain(); });
      });
}
