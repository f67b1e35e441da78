option(NODETIDE_FUZZ "Link the libFuzzer program; needs clang, and tools/fuzz sets the rest" OFF)

nodetide_library(fuzz_targets targets PUBLIC messages PRIVATE kubernetes clusterapi aws gce azure flags quota scenario_file simulation)
target_link_libraries(fuzz_targets PRIVATE fleet importer PkgConfig::ZSTD)
nodetide_test(fuzz fuzz_targets text)

# Compiled in every build, so that it cannot rot.
add_library(fuzz_driver OBJECT driver/driver.cpp)
target_link_libraries(fuzz_driver PUBLIC fuzz_targets)
if(NODETIDE_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_driver)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
