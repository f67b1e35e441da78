#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/nodetide/report/run_statistics.hpp"

namespace nodetide::report {

struct Report {
  std::string title;
  // Sentences for under the title.
  std::vector<std::string> notes;
  // Times count from the start, as in a simulation.
  bool elapsed = false;
  Account real;
  std::optional<Account> what_if;
};

// One HTML page with no script, which loads nothing.
std::string render(const Report& report);

// The report's output file, checked before the run so that no run is wasted.
class ReportFile {
 public:
  // Throws InputError if the file cannot be written, or holds something other than a web page.
  explicit ReportFile(std::string path);
  ReportFile(const ReportFile&) = delete;
  ReportFile& operator=(const ReportFile&) = delete;
  // Removes the empty file if no report was written.
  ~ReportFile();

  // Throws InputError.
  void write(const Report& report);

 private:
  [[noreturn]] void refuse() const;

  std::string path_;
  bool placeholder_ = false;
};

}  // namespace nodetide::report
