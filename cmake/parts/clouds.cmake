nodetide_library(cloud providers/cloud PUBLIC edge http text PRIVATE simdjson::simdjson CURL::libcurl)
target_link_libraries(program PUBLIC cloud)
