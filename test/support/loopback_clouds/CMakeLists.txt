nodetide_library(loopback_clouds . PUBLIC loopback gce azure)
target_compile_options(loopback_clouds PRIVATE -O0)
