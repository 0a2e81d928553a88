#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "base/error.h"
#include "base/file.h"
#include "results/file_layout.h"
#include "results/h5.h"
#include "results/reader.h"
#include "results/schema.h"
#include "results/tables.h"
#include "results/writer.h"

namespace flowverify::results {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// The members of the structs that list none. One that is added makes these fail to compile.
template <class T>
auto members_of(T& value) {
  if constexpr (bytes_detail::Listed<T>) {
    return value.fields();
  } else if constexpr (std::is_same_v<T, Diagram::Edge> || std::is_same_v<T, Comparison::Side>) {
    auto& [a, b, c] = value;
    return std::tie(a, b, c);
  } else if constexpr (std::is_same_v<T, Comparison::Errors>) {
    auto& [a, b, c, d] = value;
    return std::tie(a, b, c, d);
  } else if constexpr (std::is_same_v<T, Traffic>) {
    auto& [a, b, c, d, e] = value;
    return std::tie(a, b, c, d, e);
  } else if constexpr (std::is_same_v<T, Timeline::Event> || std::is_same_v<T, Timeline::CounterUse>) {
    auto& [a, b, c, d, e, f, g] = value;
    return std::tie(a, b, c, d, e, f, g);
  } else {
    auto& [a, b, c, d, e, f] = value;
    return std::tie(a, b, c, d, e, f);
  }
}

// Lists every value within a model. With `fill`, it first gives each one a value of its own.
struct Walker {
  bool fill = false;
  std::vector<std::string> seen;

  template <class T>
  void walk(T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      if (fill) value = "名\n" + std::to_string(seen.size());
      seen.push_back(value);
    } else if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
      if (fill) value = static_cast<T>(value == T() ? 1 : 0);
      seen.push_back(std::to_string(static_cast<int>(value)));
    } else if constexpr (std::is_arithmetic_v<T>) {
      if (fill) value = static_cast<T>(seen.size() + 1);
      seen.push_back(std::to_string(value));
    } else if constexpr (bytes_detail::kIs<T, std::vector>) {
      if (fill) value.resize(2);
      for (auto& item : value) walk(item);
    } else if constexpr (bytes_detail::kIs<T, std::optional>) {
      if (fill) value.emplace();
      if (value) walk(*value);
    } else {
      std::apply([&](auto&... member) { (walk(member), ...); }, members_of(value));
    }
  }
};

Tensor counting(const Dims& shape, int32_t first) {
  Tensor tensor = uninitialized_tensor(DType::kI32, shape);
  auto* values = reinterpret_cast<int32_t*>(tensor.view.data);
  std::iota(values, values + shape.product(), first);
  return tensor;
}

class ResultsFile : public testing::Test {
 protected:
  ResultsFile() { fs::create_directories(folder_); }
  ~ResultsFile() override { fs::remove_all(folder_); }

  void write(const Results& results, int ranks = 1, const std::function<void(int, CaseData&)>& fill = {}) {
    fabric::run_in_process(ranks, [&](fabric::Fabric& job) {
      Writer writer(path_, job);
      CaseData data;
      if (fill) fill(job.rank(), data);
      writer.add_case("c", data);
      writer.finish(results);
    });
  }

  h5::Handle open(unsigned mode = H5F_ACC_RDONLY) const {
    return h5::Handle(H5Fopen(path_.c_str(), mode, H5P_DEFAULT));
  }

  std::vector<int32_t> integers_at(const char* path) const {
    const h5::Handle dataset(H5Dopen2(open(), path, H5P_DEFAULT));
    std::vector<int32_t> values(H5Dget_storage_size(dataset) / sizeof(int32_t));
    h5::check(H5Dread(dataset, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
    return values;
  }

  bool is_link(const char* path) const {
    H5L_info_t link;
    h5::check(H5Lget_info(open(), path, &link, H5P_DEFAULT));
    return link.type == H5L_TYPE_SOFT;
  }

  std::string refusal() const {
    try {
      Reader(path_).results();
    } catch (const InputError& error) {
      return error.what();
    }
    return "none";
  }

  std::string contents() const { return read_text(path_, 1 << 24); }
  void replace_contents(const std::string& bytes) const { std::ofstream(path_, std::ios::binary) << bytes; }
  ptrdiff_t files_in_folder() const { return std::distance(fs::directory_iterator(folder_), {}); }

  const fs::path folder_ =
      fs::temp_directory_path() / ("flowverify-results-test-" + std::to_string(getpid()));
  const std::string path_ = folder_ / "results.h5";
};

TEST_F(ResultsFile, StoresEveryMemberOfTheModel) {
  Results results;
  Walker written{.fill = true};
  written.walk(results);
  write(results);

  Results stored = read_tables(open());
  Walker read;
  read.walk(stored);
  EXPECT_EQ(read.seen, written.seen);
  EXPECT_EQ(files_in_folder(), 1);
}

TEST_F(ResultsFile, TakesAStageFromBeforeSchedulesForOneCompleteRun) {
  const Results old = Reader(FLOWVERIFY_SOURCE_DIR "/tests/reports/version_1/results.h5").results();
  const Schedules& schedules = old.cases.at(0).stages.at(0).schedules;
  EXPECT_EQ(schedules.explored, 1);
  EXPECT_TRUE(schedules.complete);
  write({.cases = {{.stages = {{.name = "not run"}}}}});
  EXPECT_EQ(Reader(path_).results().cases.at(0).stages.at(0).schedules.explored, 0);
}

TEST_F(ResultsFile, LinksAStageOnlyIfEveryRankHasTheSameBits) {
  write({}, 3, [](int rank, CaseData& data) {
    if (rank == 2) return;  // the case ran on two of the three
    data.add_outputs("first", {{"y", 0, counting({2}, 10 * rank)}});
    data.add_outputs("equal", {{"y", 0, counting({2}, 10 * rank)}});
    data.add_outputs("differs", {{"y", 0, counting({2}, 20 * rank)}});
    data.repeat_outputs("reused", "differs");
  });
  EXPECT_TRUE(is_link("/cases/c/equal"));
  EXPECT_FALSE(is_link("/cases/c/differs"));
  EXPECT_TRUE(is_link("/cases/c/reused"));
  EXPECT_THAT(integers_at("/cases/c/equal/y"), ElementsAre(0, 1, 10, 11));
  EXPECT_THAT(integers_at("/cases/c/reused/y"), ElementsAre(0, 1, 20, 21));
}

TEST_F(ResultsFile, PadsUnevenRanksAndKeepsEachLaunch) {
  write({}, 2, [](int rank, CaseData& data) {
    data.add_outputs("s", {{"y", 0, counting({}, rank + 7)},
                           {"y", 1, counting({2 - rank, 1 + rank}, 1)},
                           {"none", 1, counting({0}, 0)}});
  });
  EXPECT_THAT(integers_at("/cases/c/s/y@0"), ElementsAre(7, 8));
  EXPECT_THAT(integers_at("/cases/c/s/y"), ElementsAre(1, 0, 2, 0, 1, 2, 0, 0));
  EXPECT_THAT(h5::extents_of(h5::Handle(H5Dopen2(open(), "/cases/c/s/none", H5P_DEFAULT))),
              ElementsAre(2, 0));
}

TEST_F(ResultsFile, GivesBackKeptTensorsAndHoldsEqualOnesOnce) {
  std::vector<DataOffset> offsets;
  write({}, 2, [&](int rank, CaseData& data) {
    if (rank == 0) return;
    const Tensor square = counting({2, 2}, 1);
    offsets = {data.keep(square.view), data.keep(swap_axes(square.view, 0, 1)),
               data.keep(counting({4}, 1).view)};
  });
  EXPECT_THAT(offsets, ElementsAre(0, 16, 0));
  const Reader reader(path_);
  const Tensor swapped = reader.tensor(0, 1, 16, DType::kI32, {2, 2});
  const auto* values = reinterpret_cast<const int32_t*>(swapped.view.data);
  EXPECT_THAT(std::vector(values, values + 4), ElementsAre(1, 3, 2, 4));
  EXPECT_THROW(reader.tensor(0, 1, 20, DType::kI32, {2, 2}), InputError);
  EXPECT_THROW(reader.tensor(0, 2, 0, DType::kI32, {1}), InputError);
}

TEST_F(ResultsFile, HoldsNeitherLaterOutputsNorManyKeptBytesInMemory) {
  constexpr int64_t kCount = Spool::kBytesInMemory / sizeof(int32_t) * 3 / 5;
  const std::array<Tensor, 3> tensors{counting({kCount}, 0), counting({kCount}, 1), counting({kCount}, 2)};
  std::vector<DataOffset> offsets;
  write({}, 1, [&](int /*rank*/, CaseData& data) {
    for (const int which : {0, 1, 2, 1}) {
      data.add_outputs("s" + std::to_string(offsets.size()), {{"y", 0, tensors[which]}});
      offsets.push_back(data.keep(tensors[which].view));
      EXPECT_LE(data.kept().bytes_in_memory(), Spool::kBytesInMemory);
    }
    EXPECT_EQ(tensors[1].memory.use_count(), 1);
    EXPECT_EQ(tensors[2].memory.use_count(), 1);
  });
  EXPECT_TRUE(is_link("/cases/c/s3"));
  EXPECT_THAT(offsets, ElementsAre(0, 4 * kCount, 8 * kCount, 4 * kCount));
  for (const int which : {0, 1, 2}) {
    EXPECT_EQ(integers_at(("/cases/c/s" + std::to_string(which) + "/y").c_str()).back(), kCount - 1 + which);
    const Tensor kept = Reader(path_).tensor(0, 0, offsets[which], DType::kI32, {kCount});
    EXPECT_EQ(std::memcmp(kept.view.data, tensors[which].view.data, 4 * kCount), 0);
  }
}

TEST(ScratchFile, AParkedTensorKeepsItsElementsAndOutlivesTheOriginal) {
  Tensor tensor = uninitialized_tensor(DType::kU8, {3, 5000});
  for (int i = 0; i < 15000; ++i) tensor.view.data[i] = static_cast<std::byte>(i % 251);
  const Tensor parked = ScratchFile::park(tensor);
  EXPECT_NE(parked.view.data, tensor.view.data);
  tensor = {};
  ASSERT_TRUE(parked.view.shape == (Dims{3, 5000}));
  for (int i = 0; i < 15000; ++i) ASSERT_EQ(parked.view.data[i], static_cast<std::byte>(i % 251));
}

TEST(Spool, StaysInMemoryWithoutAFolderForItsFile) {
  const char* const folder = std::getenv("TMPDIR");
  const std::string before = folder == nullptr ? "/tmp" : folder;
  setenv("TMPDIR", "/no/such/folder", 1);
  const Bytes many(Spool::kBytesInMemory + 1, std::byte{7});
  Spool spool;
  spool.append(many);
  setenv("TMPDIR", before.c_str(), 1);
  EXPECT_EQ(spool.bytes_in_memory(), many.size());
  EXPECT_TRUE(spool.holds(0, many));
  EXPECT_FALSE(spool.holds(1, many));
}

TEST(Namer, GivesEachNameALegalOneOfItsOwn) {
  Namer namer;
  std::vector<std::string> names;
  for (const char* name : {"a/b", "a%2Fb", ".", "..", "", "x.y", "x.y", "x.y~2", "全\n\xff"})
    names.push_back(namer(name));
  EXPECT_THAT(names,
              ElementsAre("a%2Fb", "a%252Fb", "%2E", "%2E%2E", "%", "x.y", "x.y~2", "x.y~2~2", "全%0A%FF"));
  EXPECT_EQ(namer(std::string(1000, 'n')).size(), 200);
}

TEST_F(ResultsFile, OpensAFileWithFewerTablesAndOtherColumns) {
  write({.verdict = Verdict::kFail, .cases = {{.name = "c"}}});
  {
    const h5::Handle file = open(H5F_ACC_RDWR);
    for (const char* table : {"/tables/run", "/tables/traffic"})
      h5::check(H5Ldelete(file, table, H5P_DEFAULT));
    const h5::Handle type(H5Tcreate(H5T_COMPOUND, 2));
    h5::check(H5Tinsert(type, "added_later", 0, H5T_NATIVE_INT8));
    h5::check(
        H5Tinsert(type, "verdict", 1, h5::choice_type(std::array<std::string_view, 2>{"fail", "pass"})));
    const h5::Handle run = h5::create_dataset(file, "/tables/run", type, {1});
    const std::array row{std::byte{9}, std::byte{0}};
    h5::write_block(run, type, {0}, {1}, row.data());
    const uint64_t sum = 9;
    h5::write_attribute(run, "byte_sum", H5T_NATIVE_UINT64, {}, &sum);
  }
  const Results stored = Reader(path_).results();
  EXPECT_EQ(stored.verdict, Verdict::kFail);
  EXPECT_EQ(stored.cases.at(0).name, "c");
}

TEST_F(ResultsFile, RefusesOtherFilesByName) {
  EXPECT_EQ(refusal(), path_ + ": cannot read the results: No such file or directory");
  replace_contents("{}");
  EXPECT_EQ(refusal(), path_ + ": not a results file: it is not HDF5");
  H5Fclose(H5Fcreate(path_.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
  EXPECT_THAT(refusal(), HasSubstr("it has no format_version"));
  const int32_t later = kFormatVersion + 1;
  h5::write_attribute(open(H5F_ACC_RDWR), "format_version", H5T_NATIVE_INT32, {}, &later);
  EXPECT_THAT(refusal(), HasSubstr("use a later release"));
}

TEST_F(ResultsFile, RefusesADamagedFile) {
  write({.cases = {{.name = "a name to find"}}});
  const std::string whole = contents();
  std::string changed = whole;
  changed.at(whole.find("a name to find")) = 'b';
  replace_contents(changed);
  EXPECT_THAT(refusal(), HasSubstr("damaged: /tables/text is not as it was written"));
  replace_contents(whole.substr(0, 4000));
  EXPECT_THAT(refusal(), HasSubstr("damaged"));
  fs::remove(path_);
  write({.cases = {{.ranks = 2, .stages = {{.traffic = {{0, 2}}}}}}});
  EXPECT_THAT(refusal(), HasSubstr("damaged: a link's rank is out of range"));
  const Timeline timeline{.events = {{.agent = 1}}, .agents = {"b = 0"}};
  write({.cases = {{.ranks = 1, .stages = {{.timelines = {timeline}}}}}});
  EXPECT_THAT(refusal(), HasSubstr("damaged: an event's agent is out of range"));
}

TEST_F(ResultsFile, KeepsEarlierResultsWhenTheDiskIsFull) {
  write({});
  const std::string earlier = contents();
  rlimit unlimited{};
  getrlimit(RLIMIT_FSIZE, &unlimited);
  const rlimit small{1 << 20, unlimited.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto write_too_much = [&] {
    write({}, 2, [](int, CaseData& data) { data.add_outputs("s", {{"y", 0, counting({1 << 18}, 0)}}); });
  };
  EXPECT_THAT(write_too_much,
              ThrowsMessage<InputError>(path_ + ": cannot write the results: File too large"));
  setrlimit(RLIMIT_FSIZE, &unlimited);
  EXPECT_EQ(contents(), earlier);
  EXPECT_EQ(files_in_folder(), 1);
}

TEST_F(ResultsFile, RefusesAPathThatCannotBeReplacedBeforeAnyCaseRuns) {
  const auto opening = [](const fs::path& path) {
    return
        [path] { fabric::run_in_process(2, [&](fabric::Fabric& job) { const Writer writer(path, job); }); };
  };
  ASSERT_EQ(mkfifo(path_.c_str(), 0600), 0);
  EXPECT_THAT(opening(path_), ThrowsMessage<InputError>(HasSubstr("Not a regular file")));
  EXPECT_THAT(opening(folder_), ThrowsMessage<InputError>(HasSubstr("Is a directory")));
  EXPECT_THAT(opening(folder_ / "absent/r.h5"), ThrowsMessage<InputError>(HasSubstr("No such file")));
}

TEST_F(ResultsFile, GivesAJobItsOwnResultsAfterAnotherHasReplacedThem) {
  fabric::run_in_process(1, [&](fabric::Fabric& job) {
    Writer first(path_, job);
    first.finish({.cases = {{.name = "first"}}});
    write({.cases = {{.name = "second"}}});
    EXPECT_EQ(first.stored()->results().cases.at(0).name, "first");
  });
  EXPECT_EQ(Reader(path_).results().cases.at(0).name, "second");
}

TEST_F(ResultsFile, LeavesAUsersFileAloneEvenIfItAppearsDuringTheRun) {
  const auto is_refused = ThrowsMessage<InputError>(HasSubstr("is not a results file of flowverify-dist"));
  fabric::run_in_process(1, [&](fabric::Fabric& job) {
    Writer writer(path_, job);
    replace_contents("notes");
    EXPECT_THAT([&] { writer.finish({}); }, is_refused);
    EXPECT_THAT([&] { const Writer second(path_, job); }, is_refused);
  });
  EXPECT_EQ(contents(), "notes");
  EXPECT_EQ(files_in_folder(), 1);
}

void expect_documented(const Table& table, const std::string& manual) {
  EXPECT_THAT(manual, HasSubstr('`' + table.name + '`'));
  for (const Column& column : table.columns) {
    std::string name = column.name;
    for (const std::string_view prefix : {"absolute_", "relative_", "want_", "got_"}) {
      if (name.starts_with(prefix)) name.erase(0, prefix.size());
    }
    const char quote = column.kind <= Column::Kind::kReals ? '*' : '`';
    EXPECT_NE(manual.find(quote + name + quote), std::string::npos) << table.name << "." << column.name;
  }
  for (const Table& child : table.children) expect_documented(child, manual);
}

TEST(Schema, IsAllInTheManual) {
  expect_documented(run_table(), read_text(FLOWVERIFY_SOURCE_DIR "/docs/results.md", 1 << 20));
}

}  // namespace
}  // namespace flowverify::results
