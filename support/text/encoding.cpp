#include "support/text/encoding.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/stringbuffer.h>

#include <memory>
#include <utility>

namespace nodetide {
namespace {

// The pieces as a RapidJSON byte stream.
class ByteStream {
 public:
  using Ch = char;

  explicit ByteStream(PieceSource next)
      : next_(std::move(next)), piece_(next_()), head_(piece_.substr(0, 4) + "    ") {}

  [[nodiscard]] const char* Peek4() const { return head_.c_str(); }
  char Take() {
    if (taken_ == piece_.size()) replace_piece();
    return ended() ? '\0' : piece_[taken_++];
  }

  [[nodiscard]] bool ended() const { return piece_.empty(); }
  // From the last byte taken, since the decoder reads one ahead.
  std::string rest_of_piece() {
    const std::size_t used = taken_ > 0 ? taken_ - 1 : 0;
    std::string rest = replace_piece();
    rest.erase(0, used);
    return rest;
  }

 private:
  std::string replace_piece() {
    taken_ = 0;
    return std::exchange(piece_, next_());
  }

  PieceSource next_;
  std::string piece_;
  std::string head_;
  std::size_t taken_ = 0;
};

}  // namespace

PieceSource decode_pieces(PieceSource bytes) {
  const auto stream = std::make_shared<ByteStream>(std::move(bytes));
  const auto decoder = std::make_shared<rapidjson::AutoUTFInputStream<unsigned, ByteStream>>(*stream);
  if (decoder->GetType() == rapidjson::kUTF8) return [stream] { return stream->rest_of_piece(); };
  return [stream, decoder] {
    constexpr std::size_t piece_size = std::size_t{64} << 10U;
    rapidjson::StringBuffer text;
    while (!stream->ended() && text.GetSize() < piece_size) {
      unsigned code = 0;
      const bool valid = rapidjson::AutoUTF<unsigned>::Decode(*decoder, &code);
      rapidjson::UTF8<>::Encode(text, valid ? code : 0xfffdU);
    }
    return std::string(text.GetString(), text.GetSize());
  };
}

std::string decode_text(std::string_view bytes) {
  const PieceSource next = decode_pieces([&bytes] { return std::string(std::exchange(bytes, {})); });
  std::string text = next();
  for (std::string piece = next(); !piece.empty(); piece = next()) text += piece;
  return text;
}

}  // namespace nodetide
