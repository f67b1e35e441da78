#include "tools/nodetide/import/splitting.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <istream>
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

}  // namespace

void refuse_at(const std::string& name, std::int64_t line, std::string_view problem) {
  throw InputError(fmt::format("{}, line {}: {}", name, line, problem));
}

std::string split(const Input& input, const Receiver& receive) {
  const PieceSource text = decode_pieces([&input] { return read_piece(input); });
  std::string first = text();
  const std::string_view start = trim(first);
  if (start.starts_with('{') || start.starts_with('[')) return split_json(input.name, std::move(first), text, receive);
  split_yaml(input.name, std::move(first), text, receive);
  return {};
}

}  // namespace nodetide::importer
