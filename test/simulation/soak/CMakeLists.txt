add_executable(soak main.cpp)
target_link_libraries(soak PRIVATE storm)
set_target_properties(soak PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
