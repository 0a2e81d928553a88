#include "results/writer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>

#include "base/error.h"
#include "fabric/lockstep.h"
#include "fabric/mpi.h"
#include "results/file_layout.h"
#include "results/h5.h"
#include "results/pending_file.h"
#include "results/schema.h"
#include "results/tables.h"

namespace flowverify::results {
namespace {

constexpr uint64_t kSpareBytes = 256 << 10;  // for the structures that HDF5 writes when it closes the file

Tensor widened(const Tensor& narrow, DType type) {
  std::array<uint16_t, 256> wide_of{};
  for (size_t bits = 0; bits < wide_of.size(); ++bits) {
    const auto element = static_cast<std::byte>(bits);
    store_double(reinterpret_cast<std::byte*>(&wide_of[bits]), type, load_double(&element, narrow.view.type));
  }
  Tensor wide = uninitialized_tensor(type, narrow.view.shape);
  std::transform(narrow.view.data, narrow.view.data + narrow.view.count(),
                 reinterpret_cast<uint16_t*>(wide.view.data),
                 [&](std::byte element) { return wide_of[static_cast<size_t>(element)]; });
  return wide;
}

// One rank's row of the dataset.
Tensor as_stored(const Tensor& tensor, const Layout::Output& output) {
  const DType type = h5::stored_as(output.type);
  Tensor stored = type == output.type ? tensor : widened(tensor, type);
  if (stored.view.shape == output.shape) return stored;
  Tensor padded = zero_tensor(type, output.shape);
  copy_elements(stored.view, slice(padded.view, Dims::filled(output.shape.size(), 0), stored.view.shape));
  return padded;
}

h5::Extents with_ranks(hsize_t ranks, const Dims& shape) {
  h5::Extents extents{ranks};
  extents.insert(extents.end(), shape.begin(), shape.end());
  return extents;
}

void create_output(hid_t file, const Layout::Output& output, hsize_t ranks) {
  const h5::Handle dataset = h5::create_dataset(
      file, output.path, h5::element_type(h5::stored_as(output.type)), with_ranks(ranks, output.shape));
  h5::write_attribute(dataset, "dtype", name_of(output.type));
  if (!output.rank_shapes.empty()) {
    h5::write_attribute(dataset, "shapes", H5T_NATIVE_INT64,
                        {ranks, static_cast<hsize_t>(output.shape.size())}, output.rank_shapes.data());
  }
}

void create_case(hid_t file, const Layout& layout, const std::string& kept_path) {
  h5::create_group(file, layout.path);
  for (const Layout::Stage& stage : layout.stages) {
    if (stage.link_to.empty()) {
      h5::create_group(file, stage.path);
    } else {
      h5::create_link(file, stage.path, stage.link_to);
    }
    for (const Layout::Output& output : stage.outputs) create_output(file, output, layout.ranks);
  }
  if (layout.most_kept_bytes > 0) {
    h5::create_dataset(file, kept_path, H5T_NATIVE_UINT8, {layout.ranks, layout.most_kept_bytes});
  }
}

// Writes a part of one rank's row of a dataset, in the dataset's own type.
void write_row(hid_t file, const std::string& path, int rank, const Dims& offset, const Dims& shape,
               const std::byte* from) {
  const h5::Handle dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
  h5::write_block(dataset, h5::Handle(H5Dget_type(dataset)), with_ranks(rank, offset), with_ranks(1, shape),
                  from);
}

void write_case(hid_t file, const Layout& layout, const std::string& kept_path, int rank,
                const CaseData& data) {
  if (rank >= layout.ranks) return;
  for (size_t stage = 0; stage < layout.stages.size(); ++stage) {
    size_t position = 0;
    for (const Layout::Output& output : layout.stages[stage].outputs) {
      write_row(file, output.path, rank, Dims::filled(output.shape.size(), 0), output.shape,
                as_stored(data.output(stage, position++), output).view.data);
    }
  }
  Bytes part;
  for (uint64_t offset = 0; offset < data.kept().size(); offset += part.size()) {
    part.resize(std::min(data.kept().size() - offset, Spool::kBytesInMemory));
    data.kept().read(offset, part);
    write_row(file, kept_path, rank, {static_cast<int64_t>(offset)}, {std::ssize(part)}, part.data());
  }
}

void require_no_foreign_file(const std::string& path) {
  std::error_code failure;
  const uintmax_t size = std::filesystem::file_size(path, failure);
  if (failure || size == 0 || is_results_file(path)) return;
  throw std::runtime_error(
      "what is there is not a results file of flowverify-dist, so it is left alone; move it, or choose "
      "another path");
}

// ROMIO takes what comes before a colon in a path for the kind of file system. To name a kind would stop it
// from finding the true one, and from locking on NFS. So a folder with a colon is reached through a
// descriptor.
class PathWithoutColon {
 public:
  explicit PathWithoutColon(const std::filesystem::path& path) : path_(path) {
    if (path_.find(':') == std::string::npos) return;
    folder_ = open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder_ < 0) throw std::runtime_error(std::strerror(errno));
    path_ = fmt::format("/proc/self/fd/{}/{}", folder_, path.filename().string());
  }
  PathWithoutColon(const PathWithoutColon&) = delete;
  PathWithoutColon& operator=(const PathWithoutColon&) = delete;
  ~PathWithoutColon() {
    if (folder_ >= 0) close(folder_);
  }

  const char* c_str() const { return path_.c_str(); }

 private:
  std::string path_;
  int folder_ = -1;
};

}  // namespace

// HDF5 cannot recover when a write of its own structures fails on one rank: the others hang in the close. So
// rank 0 reserves the room on the disk before each step, and all agree that it has.
class Writer::Impl {
 public:
  Impl(std::string path, fabric::Fabric& job)
      : path_(std::move(path)),
        job_(job),
        communicator_(fabric::communicator_of(job)),
        holds_file_(job.layout().leads_process(job.rank())) {
    together([&] {
      if (!is_root()) return;
      require_no_foreign_file(path_);
      temporary_ = pending_.emplace(path_).temporary_path();
    });
    temporary_ = fabric::from_root(job_, [&] { return temporary_; });
  }

  ~Impl() {
    if (communicator_ != MPI_COMM_NULL) file_.release();  // closing is collective, so MPI_Finalize does it
  }

  const std::string& temporary_path() const { return temporary_; }

  const Reader* stored() const { return stored_.get(); }

  void abandon() {
    together([&] { file_ = {}; });
  }

  void add_case(const std::string& name, const CaseData& data) {
    std::vector<Inventory> inventories = fabric::to_root(job_, inventory_of(data));
    const Layout layout = fabric::from_root(
        job_, [&] { return lay_out("/cases/" + case_names_(name), std::move(inventories)); });

    const std::string kept_path = kept_data_path(cases_++);
    make_room(most_bytes_needed(layout));
    together([&] {
      if (file_.is_open()) create_case(file_, layout, kept_path);
    });
    Bytes file = encode<hid_t>(file_);
    fabric::share_in_process(job_, file);
    together([&] {
      static std::mutex turn;  // among the ranks of this process
      const std::lock_guard lock(turn);
      h5::start();
      write_case(decode<hid_t>(file), layout, kept_path, job_.rank(), data);
    });
  }

  void finish(const Results& results) {
    std::vector<Bytes> packed;
    together([&] {
      if (is_root()) packed = pack_tables(results);
    });
    const std::vector<TableSize> sizes = fabric::from_root(job_, [&] { return measure_tables(packed); });

    uint64_t bytes = 0;
    for (const TableSize& size : sizes) bytes += size.bytes;
    make_room(bytes + kSpareBytes);
    together([&] {
      if (file_.is_open()) create_tables(file_, sizes);
      if (is_root()) write_tables(file_, packed);
    });
    together([&] {
      if (file_.is_open()) h5::check(H5Fclose(file_.release()));
    });
    together([&] {
      // Each host holds what its own ranks wrote. Rank 0's share is synced by the commit.
      if (!is_root() && holds_file_) sync_file(temporary_);
    });
    together([&] {
      if (!is_root()) return;
      require_no_foreign_file(path_);  // which may have appeared during the run
      stored_ = std::make_unique<Reader>(temporary_, path_);
      pending_->commit();
    });
  }

 private:
  bool is_root() const { return job_.rank() == 0; }

  // If `step` throws on any rank, all give the file up and throw the first cause.
  void together(const std::function<void()>& step) {
    std::optional<std::string> cause;
    try {
      step();
    } catch (const std::bad_alloc&) {
      cause = "Out of memory";
    } catch (const std::runtime_error& error) {
      cause = error.what();
    }
    cause = fabric::first_of_any(job_, cause);
    if (!cause) return;
    if (fabric::any(job_, holds_file_ && !file_.is_open()) == 0) file_ = {};
    pending_.reset();
    refuse("{}: cannot write the results: {}", path_, *cause);
  }

  // The file is opened as late as can be, so that a run that is killed before then leaves nothing.
  void make_room(uint64_t bytes) {
    if (!opened_) open();
    together([&] {
      if (is_root()) pending_->reserve(bytes);
    });
  }

  void open() {
    opened_ = true;
    together([&] {
      if (is_root()) pending_->reserve(kSpareBytes);
    });
    together([&] {
      if (!holds_file_) return;
      if (access(temporary_.c_str(), W_OK) != 0) {
        throw h5::Error(
            fmt::format("rank {} cannot reach its folder, which all ranks must share", job_.rank()));
      }
      name_for_hdf5_.emplace(temporary_);
    });
    together([&] {
      if (name_for_hdf5_) create_file(*name_for_hdf5_);
    });
    together([&] {
      if (!is_root()) return;
      pending_->was_truncated();  // by H5Fcreate
      pending_->reserve(kSpareBytes);
    });
  }

  void create_file(const PathWithoutColon& name) {
    h5::start();
    const h5::Handle access = h5::unlocked_access();
    h5::check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));  // the first with checksums
    if (communicator_ != MPI_COMM_NULL) h5::check(H5Pset_fapl_mpio(access, communicator_, MPI_INFO_NULL));
    file_ = h5::Handle(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
    h5::write_attribute(file_, "format_version", H5T_NATIVE_INT32, {}, &kFormatVersion);
    h5::create_group(file_, "/cases");
    h5::create_group(file_, "/data");
  }

  std::string path_;
  fabric::Fabric& job_;
  MPI_Comm communicator_;
  bool holds_file_;  // the first rank of each process does, and the others write through its handle
  std::optional<PendingFile> pending_;  // on rank 0
  std::string temporary_;
  std::optional<PathWithoutColon> name_for_hdf5_;
  std::unique_ptr<Reader> stored_;
  bool opened_ = false;
  h5::Handle file_;
  Namer case_names_;
  int cases_ = 0;
};

Writer::Writer(const std::string& path, fabric::Fabric& job) : impl_(std::make_unique<Impl>(path, job)) {}
Writer::~Writer() = default;
void Writer::add_case(const std::string& name, const CaseData& data) { impl_->add_case(name, data); }
void Writer::abandon() { impl_->abandon(); }
void Writer::finish(const Results& results) { impl_->finish(results); }
const Reader* Writer::stored() const { return impl_->stored(); }
const std::string& Writer::unfinished_path() const { return impl_->temporary_path(); }

void check_replaceable(const std::string& path) {
  fabric::run_in_process(1, [&](fabric::Fabric& alone) { const Writer unused(path, alone); });
}

// Open MPI then takes ROMIO where it has it. Its own component makes lock files and a shared-memory
// semaphore, which a killed run could leave behind.
void prefer_romio() { setenv("OMPI_MCA_io_ompio_priority", "1", /*replace=*/0); }

std::string hdf5_version() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  h5::start();
  H5get_libversion(&major, &minor, &release);
  return fmt::format("{}.{}.{}", major, minor, release);
}

}  // namespace flowverify::results
