#include <fmt/core.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "messages/model/text.hpp"
#include "tools/nodetide/report/page.hpp"

namespace nodetide::report {

ReportFile::ReportFile(std::string path) : path_(std::move(path)) {
  std::error_code ignored;
  placeholder_ = !std::filesystem::exists(std::filesystem::symlink_status(path_, ignored));
  // A mistyped path must not overwrite a recording.
  char first = '<';
  if (std::filesystem::is_regular_file(path_, ignored)) std::ifstream(path_).get(first);
  if (first != '<') {
    throw InputError(fmt::format("--report={}: this file exists and is no web page; choose another name", path_));
  }
  if (!std::ofstream(path_, std::ios::app)) refuse();
}

ReportFile::~ReportFile() {
  std::error_code ignored;
  if (placeholder_) std::filesystem::remove(path_, ignored);
}

void ReportFile::write(const Report& report) {
  const std::string page = render(report);
  std::ofstream file(path_, std::ios::binary);
  if (!(file << page << std::flush)) refuse();
  placeholder_ = false;
}

void ReportFile::refuse() const {
  const std::error_code cause(errno, std::generic_category());
  throw InputError(fmt::format("--report={}: cannot write it: {}; choose another path", path_, cause.message()));
}

}  // namespace nodetide::report
