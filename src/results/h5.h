#pragma once

// The little of HDF5's C interface that the writer and the reader share.

#include <hdf5.h>

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tensor/dtype.h"

namespace flowverify::results::h5 {

// The message is a cause, such as "No space left on device". The code that catches it adds the file's name.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Call this before any other use of HDF5. It stops HDF5 from printing errors, which become exceptions, and
// from closing files at exit, where a collective close could hang.
void start();

[[noreturn]] void throw_last_error();

template <class Status>
Status check(Status status) {
  if (status < 0) throw_last_error();
  return status;
}

class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(check(id)) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }
  bool is_open() const { return id_ >= 0; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

using Extents = std::vector<hsize_t>;

// Settings for opening a file without HDF5's lock, which some shared file systems cannot give. None is
// needed, since a results file is written under a name of its own and never changed afterwards.
Handle unlocked_access();

Handle space(const Extents& extents);  // a scalar if there are none
Extents extents_of(hid_t dataset);

Handle choice_type(std::span<const std::string_view> names);  // an enum of one byte

// HDF5's floats have infinities, so the small types that lack them are stored as bf16, which holds them
// exactly.
DType stored_as(DType type);
Handle element_type(DType stored);

// In parallel these are collective.
void create_group(hid_t file, const std::string& path);
void create_link(hid_t file, const std::string& path, const std::string& target);
Handle create_dataset(hid_t file, const std::string& path, hid_t type, const Extents& extents);
void write_attribute(hid_t object, const char* name, hid_t type, const Extents& extents, const void* values);
void write_attribute(hid_t object, const char* name, std::string_view text);

// These move a dense block of a dataset, for this process alone.
void write_block(hid_t dataset, hid_t type, Extents offset, Extents extents, const std::byte* from);
void read_block(hid_t dataset, hid_t type, const Extents& offset, const Extents& extents, std::byte* to);

void read_scalar_attribute(hid_t object, const char* name, hid_t type, void* value);

}  // namespace flowverify::results::h5
