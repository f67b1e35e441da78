# Run by tools/bench, and never by ctest.
find_package(benchmark REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(benchmarks ${sources})
target_link_libraries(benchmarks PRIVATE replay kubernetes fleet_rig test_support benchmark::benchmark_main)
add_dependencies(benchmarks nodetide)
