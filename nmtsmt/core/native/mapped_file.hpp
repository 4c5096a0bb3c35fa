// A file mapped into memory, handed out only as arrays that are checked to lie inside it.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <filesystem>

#include "nmtsmt/core/native/file_error.hpp"

namespace nmtsmt {

// The start of every compiled file.
struct FormatTag {
  char magic[8];
  uint64_t version;
};

class MappedFile {
 public:
  // Maps an existing file for reading, or a new one of `new_size` zero bytes for writing.
  explicit MappedFile(const std::filesystem::path& path, uint64_t new_size = 0)
      : path_(path.string()) {
    bool writing = new_size > 0;
    int flags = writing ? O_RDWR | O_CREAT | O_TRUNC : O_RDONLY;
    int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0666);
    int failure = descriptor < 0 ? errno : writing ? reserve(descriptor, new_size) : 0;
    if (!failure) failure = map(descriptor, writing);
    if (descriptor >= 0) close(descriptor);
    if (failure) {
      std::string cause = writing ? "cannot be written (" : "cannot be read (";
      throw FileError(cause + std::strerror(failure) + ")", path_);
    }
  }
  MappedFile(const MappedFile&) = delete;
  ~MappedFile() {
    if (data_) munmap(data_, size_);
  }

  uint64_t size() const { return size_; }

  // For a file that is used all over at random. It is only a hint, best given before any use.
  void prefer_huge_pages() const {
#ifdef MADV_HUGEPAGE
    madvise(data_, size_, MADV_HUGEPAGE);
#endif
  }

  template <class T>
  T* array(uint64_t offset, uint64_t count = 1) const {
    if (offset > size_ || count > (size_ - offset) / sizeof(T) || offset % alignof(T)) damaged();
    return reinterpret_cast<T*>(data_ + offset);
  }

  void require_format(const FormatTag& wanted, const std::string& what) const {
    const FormatTag& found = *array<const FormatTag>(0);
    if (std::memcmp(found.magic, wanted.magic, sizeof found.magic) != 0)
      throw FileError("is not a compiled " + what, path_, 0, kRemedy);
    if (found.version != wanted.version) {
      throw FileError("has format version " + std::to_string(found.version) +
                          ", and this nmtsmt reads version " + std::to_string(wanted.version),
                      path_, 0, kRemedy);
    }
  }

  [[noreturn]] void damaged() const { throw FileError("is damaged", path_, 0, kRemedy); }

 private:
  static constexpr const char* kRemedy = "Delete it, and compile it again from its text file.";

  // Claims the disk space now: running out of it while writing to a mapping would be fatal.
  static int reserve(int descriptor, uint64_t size) {
#ifdef __linux__
    return posix_fallocate(descriptor, 0, off_t(size));
#else
    return ftruncate(descriptor, off_t(size)) == 0 ? 0 : errno;
#endif
  }

  int map(int descriptor, bool writing) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) return errno;
    size_ = uint64_t(status.st_size);
    if (size_ == 0) return 0;
    int access = PROT_READ | (writing ? PROT_WRITE : 0);
    void* start = mmap(nullptr, size_, access, MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED) return errno;
    data_ = static_cast<char*>(start);
    return 0;
  }

  std::string path_;
  char* data_ = nullptr;
  uint64_t size_ = 0;
};

}  // namespace nmtsmt
