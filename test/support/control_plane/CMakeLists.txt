nodetide_library(control_plane . PUBLIC kubernetes GTest::gtest PRIVATE OpenSSL::Crypto)
