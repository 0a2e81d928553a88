find_package(benchmark REQUIRED)

# The baselines use MPI and nothing of this project.
foreach(name bare_window alltoallv_moe)
  add_executable(bench_${name} ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE MPI::MPI_CXX)
endforeach()

add_executable(bench_kernels kernels.cpp)
target_link_libraries(bench_kernels PRIVATE flowverify_kernels benchmark::benchmark)

add_executable(bench_analysis analysis.cpp)
target_link_libraries(bench_analysis PRIVATE flowverify_verify benchmark::benchmark)

add_custom_target(benchmarks DEPENDS flowverify-dist bench_bare_window bench_alltoallv_moe bench_kernels bench_analysis)
