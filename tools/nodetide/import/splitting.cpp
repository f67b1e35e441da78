#include "tools/nodetide/import/splitting.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <cerrno>
#include <istream>
#include <memory>
#include <system_error>

#include "messages/model/text.hpp"

namespace nodetide::importer {
namespace {

constexpr std::size_t piece_bytes = std::size_t{64} << 10U;

std::string read_piece(const Input& input) {
  std::string piece(piece_bytes, '\0');
  input.bytes.read(piece.data(), piece_bytes);
  if (input.bytes.bad()) {
    throw InputError(fmt::format("cannot read {}: {}", input.name, std::generic_category().message(errno)));
  }
  piece.resize(static_cast<std::size_t>(input.bytes.gcount()));
  return piece;
}

// Leaves in `bytes` a character that the next piece completes.
std::string from_utf16(iconv_t converter, std::string& bytes, const std::string& name) {
  std::string text(bytes.size() * 2, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  if (iconv(converter, &from, &unread, &to, &room) == static_cast<std::size_t>(-1) && errno != EINVAL) {
    throw InputError(name + " begins as UTF-16 but does not go on so; save it again as UTF-8");
  }
  bytes.erase(0, bytes.size() - unread);
  text.resize(text.size() - room);
  return text;
}

}  // namespace

void refuse_at(const std::string& name, std::int64_t line, std::string_view problem) {
  throw InputError(fmt::format("{}, line {}: {}", name, line, problem));
}

TextSource text_of(const Input& input) {
  std::string held = read_piece(input);
  // What `>` writes in Windows PowerShell.
  if (held.starts_with("\xFF\xFE") || held.starts_with("\xFE\xFF")) {
    return [&input, held, converter = std::shared_ptr<void>(iconv_open("UTF-8", "UTF-16"), iconv_close)]() mutable {
      held += read_piece(input);
      return from_utf16(converter.get(), held, input.name);
    };
  }
  if (held.starts_with("\xEF\xBB\xBF")) held.erase(0, 3);
  return [&input, held]() mutable { return held.empty() ? read_piece(input) : std::exchange(held, {}); };
}

std::string split(const Input& input, const Receiver& receive) {
  const TextSource text = text_of(input);
  std::string first = text();
  const std::string_view start = trim(first);
  if (start.starts_with('{') || start.starts_with('[')) return split_json(input.name, std::move(first), text, receive);
  split_yaml(input.name, std::move(first), text, receive);
  return {};
}

}  // namespace nodetide::importer
