#include "results/h5.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

namespace flowverify::results::h5 {
namespace {

constexpr hsize_t kLargestWrite = hsize_t{1} << 30;  // MPI counts bytes in an int

// A float laid out as IEEE 754 lays out its own.
Handle float_type(size_t exponent_bits, size_t mantissa_bits) {
  const size_t bits = 1 + exponent_bits + mantissa_bits;
  Handle type(H5Tcopy(H5T_NATIVE_FLOAT));
  check(H5Tset_fields(type, bits - 1, mantissa_bits, exponent_bits, 0, mantissa_bits));
  check(H5Tset_precision(type, bits));
  check(H5Tset_size(type, bits / 8));
  check(H5Tset_ebias(type, (size_t{1} << (exponent_bits - 1)) - 1));
  return type;
}

hid_t native_type(DType type) {
  switch (type) {
    case DType::kI16: return H5T_NATIVE_INT16;
    case DType::kI32: return H5T_NATIVE_INT32;
    case DType::kI64: return H5T_NATIVE_INT64;
    case DType::kU8: return H5T_NATIVE_UINT8;
    case DType::kU16: return H5T_NATIVE_UINT16;
    case DType::kU32: return H5T_NATIVE_UINT32;
    case DType::kU64: return H5T_NATIVE_UINT64;
    case DType::kF32: return H5T_NATIVE_FLOAT;
    case DType::kF64: return H5T_NATIVE_DOUBLE;
    default: return H5T_NATIVE_INT8;
  }
}

Handle utf8_names() {
  Handle properties(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_char_encoding(properties, H5T_CSET_UTF8));
  return properties;
}

hsize_t count_of(const Extents& extents) {
  return std::accumulate(extents.begin(), extents.end(), hsize_t{1}, std::multiplies());
}

Handle select_block(hid_t dataset, const Extents& offset, const Extents& extents) {
  Handle selection(H5Dget_space(dataset));
  check(H5Sselect_hyperslab(selection, H5S_SELECT_SET, offset.data(), nullptr, extents.data(), nullptr));
  return selection;
}

}  // namespace

void start() {
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

void throw_last_error() {
  std::string cause = "HDF5 failed";
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* to) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(to) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  std::ranges::replace(cause, '\n', ' ');
  throw Error(cause);
}

Handle unlocked_access() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_file_locking(access, /*use_file_locking=*/false, /*ignore_when_disabled=*/true));
  return access;
}

Handle space(const Extents& extents) {
  return Handle(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

Extents extents_of(hid_t dataset) {
  const Handle whole(H5Dget_space(dataset));
  Extents extents(check(H5Sget_simple_extent_ndims(whole)));
  check(H5Sget_simple_extent_dims(whole, extents.data(), nullptr));
  return extents;
}

Handle choice_type(std::span<const std::string_view> names) {
  Handle type(H5Tenum_create(H5T_NATIVE_INT8));
  int8_t value = 0;
  for (const std::string_view name : names) {
    check(H5Tenum_insert(type, std::string(name).c_str(), &value));
    ++value;
  }
  return type;
}

DType stored_as(DType type) {
  return is_float(type) && size_of(type) == 1 && type != DType::kE5M2 ? DType::kBF16 : type;
}

Handle element_type(DType stored) {
  switch (stored) {
    case DType::kBool: return choice_type(std::array<std::string_view, 2>{"FALSE", "TRUE"});
    case DType::kF16: return float_type(5, 10);
    case DType::kBF16: return float_type(8, 7);
    case DType::kE5M2: return float_type(5, 2);
    default: return Handle(H5Tcopy(native_type(stored)));
  }
}

void create_group(hid_t file, const std::string& path) {
  const Handle properties(H5Pcreate(H5P_GROUP_CREATE));
  check(H5Pset_link_creation_order(properties, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  check(H5Pset_obj_track_times(properties, false));
  const Handle group(H5Gcreate2(file, path.c_str(), utf8_names(), properties, H5P_DEFAULT));
}

void create_link(hid_t file, const std::string& path, const std::string& target) {
  check(H5Lcreate_soft(target.c_str(), file, path.c_str(), utf8_names(), H5P_DEFAULT));
}

Handle create_dataset(hid_t file, const std::string& path, hid_t type, const Extents& extents) {
  const Handle properties(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER));
  check(H5Pset_obj_track_times(properties, false));
  return Handle(H5Dcreate2(file, path.c_str(), type, space(extents), utf8_names(), properties, H5P_DEFAULT));
}

void write_attribute(hid_t object, const char* name, hid_t type, const Extents& extents, const void* values) {
  const Handle attribute(H5Acreate2(object, name, type, space(extents), H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute, type, values));
}

void write_attribute(hid_t object, const char* name, std::string_view text) {
  const Handle type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, text.size()));
  check(H5Tset_strpad(type, H5T_STR_NULLPAD));
  write_attribute(object, name, type, {}, text.data());
}

void write_block(hid_t dataset, hid_t type, Extents offset, Extents extents, const std::byte* from) {
  const hsize_t bytes = count_of(extents) * H5Tget_size(type);
  if (bytes == 0) return;
  if (bytes <= kLargestWrite) {
    check(H5Dwrite(dataset, type, space(extents), select_block(dataset, offset, extents), H5P_DEFAULT, from));
    return;
  }
  const auto axis =
      std::ranges::find_if(extents, [](hsize_t extent) { return extent > 1; }) - extents.begin();
  const hsize_t whole = extents[axis];
  const hsize_t half = whole / 2;
  extents[axis] = half;
  write_block(dataset, type, offset, extents, from);
  offset[axis] += half;
  extents[axis] = whole - half;
  write_block(dataset, type, std::move(offset), std::move(extents), from + bytes / whole * half);
}

void read_block(hid_t dataset, hid_t type, const Extents& offset, const Extents& extents, std::byte* to) {
  if (count_of(extents) == 0) return;
  check(H5Dread(dataset, type, space(extents), select_block(dataset, offset, extents), H5P_DEFAULT, to));
}

void read_scalar_attribute(hid_t object, const char* name, hid_t type, void* value) {
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) {
    throw Error(std::string(name) + " is not one number");
  }
  check(H5Aread(attribute, type, value));
}

}  // namespace flowverify::results::h5
