#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace nodetide {

// Hands over the next piece of an input, and nothing once the input has ended.
using PieceSource = std::function<std::string()>;

// The one place where bytes become text: UTF-8 with no byte order mark. The input may be UTF-8, UTF-16 or UTF-32.
// UTF-8 is passed on unchecked; a damaged character in the others becomes U+FFFD.
std::string decode_text(std::string_view bytes);
// The same, piece by piece. The encoding is told from the first piece, which must hold four bytes if the input does.
PieceSource decode_pieces(PieceSource bytes);

}  // namespace nodetide
