#include "results/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <unordered_map>

#include "results/schema.h"

namespace flowverify::results {
namespace {

using Kind = Column::Kind;

// A value of varying length lies in a heap, and its column holds one of these, in elements.
struct Slice {
  uint64_t start = 0;
  uint64_t size = 0;
};

// The heaps come in the order of the first three of Column::Kind.
constexpr std::array<const char*, 3> kHeapNames{"text", "integers", "reals"};
constexpr std::array<size_t, 3> kHeapElementSizes{1, sizeof(int64_t), sizeof(float)};

size_t heap_of(Kind kind) { return static_cast<size_t>(kind); }
bool is_in_heap(Kind kind) { return heap_of(kind) < kHeapNames.size(); }
hid_t heap_type(size_t heap) {
  return std::array{H5T_NATIVE_UINT8, H5T_NATIVE_INT64, H5T_NATIVE_FLOAT}[heap];
}

size_t width_of(Kind kind) {
  if (is_in_heap(kind)) return sizeof(Slice);
  return kind == Kind::kChoice ? 1 : kind == Kind::kInt32 ? 4 : 8;
}

h5::Handle type_of(const Column& column) {
  if (column.kind == Kind::kChoice) return h5::choice_type(column.choices);
  if (!is_in_heap(column.kind)) {
    return h5::element_type(column.kind == Kind::kInt32   ? DType::kI32
                            : column.kind == Kind::kInt64 ? DType::kI64
                                                          : DType::kF64);
  }
  h5::Handle slice(H5Tcreate(H5T_COMPOUND, sizeof(Slice)));
  h5::check(H5Tinsert(slice, kHeapNames[heap_of(column.kind)], offsetof(Slice, start), H5T_NATIVE_UINT64));
  h5::check(H5Tinsert(slice, "size", offsetof(Slice, size), H5T_NATIVE_UINT64));
  return slice;
}

// A row is its owner's row number, unless `owner_key` is empty, and then the columns, with no padding.
size_t row_width(std::string_view owner_key, const std::vector<Column>& columns) {
  size_t width = owner_key.empty() ? 0 : sizeof(int32_t);
  for (const Column& column : columns) width += width_of(column.kind);
  return width;
}

h5::Handle row_type(const std::string& owner_key, const std::vector<Column>& columns) {
  h5::Handle type(H5Tcreate(H5T_COMPOUND, row_width(owner_key, columns)));
  if (!owner_key.empty()) h5::check(H5Tinsert(type, owner_key.c_str(), 0, H5T_NATIVE_INT32));
  size_t offset = row_width(owner_key, {});
  for (const Column& column : columns) {
    h5::check(H5Tinsert(type, column.name.c_str(), offset, type_of(column)));
    offset += width_of(column.kind);
  }
  return type;
}

std::string table_path(std::string_view name) { return "/tables/" + std::string(name); }

struct TableDataset {
  std::string path;
  h5::Handle type;
};

void list_datasets(const Table& table, const std::string& owner_key, std::vector<TableDataset>& datasets) {
  datasets.push_back({table_path(table.name), row_type(owner_key, table.columns)});
  for (const Table& child : table.children) list_datasets(child, table.key, datasets);
}

std::vector<TableDataset> all_datasets() {
  std::vector<TableDataset> datasets;
  for (size_t heap = 0; heap < kHeapNames.size(); ++heap) {
    datasets.push_back({table_path(kHeapNames[heap]), h5::Handle(H5Tcopy(heap_type(heap)))});
  }
  list_datasets(run_table(), "", datasets);
  return datasets;
}

uint64_t byte_sum(const Bytes& bytes) {
  return std::accumulate(bytes.begin(), bytes.end(), uint64_t{0},
                         [](uint64_t sum, std::byte next) { return sum + static_cast<uint8_t>(next); });
}

// Calls `use` with the string or vector that a column of a heap's kind stands for.
template <class Byte, class Use>
auto with_sequence(Kind kind, Byte* member, const Use& use) {
  const auto as = [&]<class Sequence>(Sequence*) {
    return use(
        *reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const Sequence, Sequence>*>(member));
  };
  if (kind == Kind::kText) return as(static_cast<std::string*>(nullptr));
  if (kind == Kind::kIntegers) return as(static_cast<std::vector<int64_t>*>(nullptr));
  return as(static_cast<std::vector<float>*>(nullptr));
}

class Packer {
 public:
  std::vector<Bytes> pack(const Results& results) && {
    pack_table(run_table(), "", {{reinterpret_cast<const std::byte*>(&results), 0}});
    return std::move(packed_);
  }

 private:
  struct Row {
    const std::byte* item;
    int32_t owner;
  };

  void pack_table(const Table& table, std::string_view owner_key, const std::vector<Row>& rows) {
    Bytes bytes(rows.size() * row_width(owner_key, table.columns));
    std::byte* next = bytes.data();
    const auto put = [&](const void* value, size_t size) {
      next = std::copy_n(static_cast<const std::byte*>(value), size, next);
    };
    for (const Row& row : rows) {
      if (!owner_key.empty()) put(&row.owner, sizeof row.owner);
      for (const Column& column : table.columns) {
        if (is_in_heap(column.kind)) {
          const Slice slice = intern(column.kind, row.item + column.member);
          put(&slice, sizeof slice);
        } else {
          put(row.item + column.member, width_of(column.kind));
        }
      }
    }
    packed_.push_back(std::move(bytes));
    for (const Table& child : table.children)
      pack_table(child, table.key, rows_within(rows, child.container));
  }

  static std::vector<Row> rows_within(const std::vector<Row>& owners, const Container& container) {
    std::vector<Row> rows;
    for (int32_t owner = 0; owner < owners.size(); ++owner) {
      const std::byte* held = owners[owner].item + container.member;
      for (size_t i = 0, size = container.size(held); i < size; ++i)
        rows.push_back({container.item(held, i), owner});
    }
    return rows;
  }

  Slice intern(Kind kind, const std::byte* member) {
    const std::string_view bytes = with_sequence(kind, member, [](const auto& values) {
      return std::string_view(reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]);
    });
    if (bytes.empty()) return {};
    const size_t heap = heap_of(kind);
    const auto [held, is_new] = starts_[heap].try_emplace(bytes, packed_[heap].size());
    if (is_new) Encoder(packed_[heap]).raw(bytes.data(), bytes.size());
    return {held->second / kHeapElementSizes[heap], bytes.size() / kHeapElementSizes[heap]};
  }

  std::vector<Bytes> packed_{kHeapNames.size()};
  std::array<std::unordered_map<std::string_view, size_t>, kHeapNames.size()> starts_;
};

class Unpacker {
 public:
  explicit Unpacker(hid_t file) : file_(file) {
    for (size_t heap = 0; heap < kHeapNames.size(); ++heap) {
      heaps_[heap] = read_rows(open(kHeapNames[heap]), heap_type(heap));
    }
  }

  Results unpack() const {
    Results results;
    unpack_table(run_table(), "", {reinterpret_cast<std::byte*>(&results)});
    return results;
  }

 private:
  h5::Handle open(std::string_view name) const {
    h5::Handle dataset(H5Dopen2(file_, table_path(name).c_str(), H5P_DEFAULT));
    const h5::Handle type(H5Dget_type(dataset));
    const h5::Extents extents = h5::extents_of(dataset);
    uint64_t sum = 0;
    h5::read_scalar_attribute(dataset, "byte_sum", H5T_NATIVE_UINT64, &sum);
    if (extents.size() != 1 || extents[0] > H5Dget_storage_size(dataset) / H5Tget_size(type) ||
        byte_sum(read_rows(dataset, type)) != sum) {
      throw h5::Error(fmt::format("{} is not as it was written", table_path(name)));
    }
    return dataset;
  }

  static Bytes read_rows(hid_t dataset, hid_t type) {
    const h5::Extents extents = h5::extents_of(dataset);
    Bytes bytes(extents[0] * H5Tget_size(type));
    h5::read_block(dataset, type, {0}, extents, bytes.data());
    return bytes;
  }

  // A table or a column that is newer than the file keeps the model's default.
  void unpack_table(const Table& table, const std::string& owner_key,
                    const std::vector<std::byte*>& owners) const {
    if (!owner_key.empty() && h5::check(H5Lexists(file_, table_path(table.name).c_str(), H5P_DEFAULT)) == 0)
      return;
    const h5::Handle dataset = open(table.name);
    const h5::Handle stored(H5Dget_type(dataset));
    std::vector<Column> columns = table.columns;
    std::erase_if(columns,
                  [&](const Column& column) { return H5Tget_member_index(stored, column.name.c_str()) < 0; });
    const Bytes bytes = read_rows(dataset, row_type(owner_key, columns));
    const size_t width = row_width(owner_key, columns);
    const std::vector<std::byte*> items =
        owner_key.empty() ? owners : make_items(table, bytes, width, owners);
    if (items.size() != bytes.size() / width)
      throw h5::Error(fmt::format("{} has stray rows", table_path(table.name)));

    for (size_t row = 0; row < items.size(); ++row) {
      const std::byte* next = bytes.data() + row * width + row_width(owner_key, {});
      for (const Column& column : columns) {
        if (!unpack_value(column, next, items[row] + column.member)) {
          throw h5::Error(fmt::format("row {} of {} has a bad {}", row, table_path(table.name), column.name));
        }
        next += width_of(column.kind);
      }
    }
    for (const Table& child : table.children) unpack_table(child, table.key, items);
  }

  // Gives each owner an item for each of its rows, which are in the order of their owners.
  static std::vector<std::byte*> make_items(const Table& table, const Bytes& bytes, size_t width,
                                            const std::vector<std::byte*>& owners) {
    const auto owner_of = [&](size_t row) {
      int32_t owner = 0;
      std::memcpy(&owner, bytes.data() + row * width, sizeof owner);
      return owner;
    };
    std::vector<std::byte*> items;
    size_t end = 0;
    for (int32_t owner = 0; owner < owners.size(); ++owner) {
      const size_t begin = end;
      while (end < bytes.size() / width && owner_of(end) == owner) ++end;
      std::byte* held = owners[owner] + table.container.member;
      table.container.resize(held, end - begin);
      for (size_t i = 0, size = table.container.size(held); i < size; ++i) {
        items.push_back(const_cast<std::byte*>(table.container.item(held, i)));
      }
    }
    return items;
  }

  bool unpack_value(const Column& column, const std::byte* from, std::byte* member) const {
    if (column.kind == Kind::kChoice && static_cast<size_t>(*from) >= column.choices.size()) return false;
    if (!is_in_heap(column.kind)) {
      std::memcpy(member, from, width_of(column.kind));
      return true;
    }
    Slice slice;
    std::memcpy(&slice, from, sizeof slice);
    const Bytes& heap = heaps_[heap_of(column.kind)];
    return with_sequence(column.kind, member, [&]<class Sequence>(Sequence& values) {
      using Element = typename Sequence::value_type;
      const size_t held = heap.size() / sizeof(Element);
      if (slice.start > held || slice.size > held - slice.start) return false;
      const auto* first = reinterpret_cast<const Element*>(heap.data()) + slice.start;
      values.assign(first, first + slice.size);
      return true;
    });
  }

  hid_t file_;
  std::array<Bytes, kHeapNames.size()> heaps_;
};

}  // namespace

std::vector<Bytes> pack_tables(const Results& results) { return Packer().pack(results); }

std::vector<TableSize> measure_tables(const std::vector<Bytes>& packed) {
  std::vector<TableSize> sizes;
  sizes.reserve(packed.size());
  for (const Bytes& bytes : packed) sizes.push_back({bytes.size(), byte_sum(bytes)});
  return sizes;
}

void create_tables(hid_t file, const std::vector<TableSize>& sizes) {
  h5::create_group(file, "/tables");
  auto size = sizes.begin();
  for (const auto& [path, type] : all_datasets()) {
    const h5::Handle dataset = h5::create_dataset(file, path, type, {size->bytes / H5Tget_size(type)});
    h5::write_attribute(dataset, "byte_sum", H5T_NATIVE_UINT64, {}, &size->byte_sum);
    ++size;
  }
}

void write_tables(hid_t file, const std::vector<Bytes>& packed) {
  auto bytes = packed.begin();
  for (const auto& [path, type] : all_datasets()) {
    const h5::Handle dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
    h5::write_block(dataset, type, {0}, h5::extents_of(dataset), bytes->data());
    ++bytes;
  }
}

bool has_column(hid_t file, std::string_view table, const char* column) {
  const h5::Handle dataset(H5Dopen2(file, table_path(table).c_str(), H5P_DEFAULT));
  return H5Tget_member_index(h5::Handle(H5Dget_type(dataset)), column) >= 0;
}

Results read_tables(hid_t file) { return Unpacker(file).unpack(); }

}  // namespace flowverify::results
