// A fault in a file. It reaches Python as InputError, from any thread.
#pragma once

#include <nanobind/nanobind.h>

#include <stdexcept>
#include <string>

namespace nmtsmt {

struct FileError : std::runtime_error {
  FileError(const std::string& cause, std::string path, size_t line = 0, std::string remedy = "")
      : std::runtime_error(cause), path(std::move(path)), line(line), remedy(std::move(remedy)) {}

  std::string path;
  size_t line;  // From 1; 0 if the fault is on no line.
  std::string remedy;
};

// For text from files, which damage may have left invalid.
inline nanobind::str lenient_str(std::string_view text) {
  PyObject* result = PyUnicode_DecodeUTF8(text.data(), Py_ssize_t(text.size()), "replace");
  if (!result) throw nanobind::python_error();
  return nanobind::steal<nanobind::str>(result);
}

// Call once in each module that can throw FileError.
inline void translate_file_errors() {
  namespace nb = nanobind;
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const FileError& error) {
      nb::object type = nb::module_::import_("nmtsmt.core.errors").attr("InputError");
      nb::object line = error.line ? nb::cast(error.line) : nb::none();
      nb::object raised = type(lenient_str(error.what()), nb::arg("path") = lenient_str(error.path),
                               nb::arg("line") = line, nb::arg("remedy") = error.remedy.c_str());
      PyErr_SetObject(type.ptr(), raised.ptr());
    }
  });
}

}  // namespace nmtsmt
