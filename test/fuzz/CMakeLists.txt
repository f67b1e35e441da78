option(NODETIDE_FUZZ "Link the libFuzzer program; needs clang, and tools/fuzz sets the rest" OFF)

nodetide_test(fuzz fuzz_targets text)

# Compiled in every build, so that it cannot rot.
if(NODETIDE_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_driver)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
