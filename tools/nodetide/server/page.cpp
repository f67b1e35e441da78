#include "tools/nodetide/server/page.hpp"

// Made by CMake from the files in web/.
#include "web_files.hpp"

namespace nodetide::server {

std::optional<Response> page_file(std::string_view path) {
  if (path == "/") return Response{200, "text/html; charset=utf-8", embedded::index_html};
  if (path == "/page.js") return Response{200, "text/javascript; charset=utf-8", embedded::page_js};
  if (path == "/page.css") return Response{200, "text/css; charset=utf-8", embedded::page_css};
  if (path == "/icon.svg") return Response{200, "image/svg+xml", embedded::icon_svg};
  return std::nullopt;
}

}  // namespace nodetide::server
