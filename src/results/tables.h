#pragma once

// The model as the datasets under /tables, and back.

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "results/h5.h"
#include "results/model.h"

namespace flowverify::results {

// Each list here has an entry for every table and heap, in one fixed order.
struct TableSize {
  uint64_t bytes = 0;
  uint64_t byte_sum = 0;  // HDF5 guards its own structures with checksums, but not the data
};

std::vector<Bytes> pack_tables(const Results& results);
std::vector<TableSize> measure_tables(const std::vector<Bytes>& packed);

// All processes that have the file open create the tables, and one fills them.
void create_tables(hid_t file, const std::vector<TableSize>& sizes);
void write_tables(hid_t file, const std::vector<Bytes>& packed);

Results read_tables(hid_t file);  // throws h5::Error

// A file lacks the columns that are newer than it.
bool has_column(hid_t file, std::string_view table, const char* column);

}  // namespace flowverify::results
