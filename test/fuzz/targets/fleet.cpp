#include "bus/fleet/wire.hpp"
#include "bus/nats/dialler.hpp"
#include "bus/nats/options.hpp"
#include "test/fuzz/targets/targets.hpp"

namespace nodetide::fuzz {

void fleet_message(std::string_view input) {
  const fleet::Packet packet = fleet::unpack(input);
  require(fleet::unpack(fleet::pack(packet.header)).header == packet.header, "a header survives being sent again");
  fleet::LineWriter writer;
  for (const fleet::Line& line : fleet::LineReader(std::size_t{1} << 20U).read(packet.body)) writer.write(line);
}

void nats_info(std::string_view input) {
  std::string plain_line;
  try {
    plain_line = nats::read_server_info(input).plain_line;
  } catch (const nats::SocketError& error) {
    throw InputError(error.what());
  }
  const nats::ServerInfo passed_on = nats::read_server_info(plain_line);
  require(!passed_on.requires_tls && passed_on.neighbours.empty(), "the library hears of neither TLS nor neighbours");
}

void nats_key(std::string_view input) {
  require(nats::read_user_key(input).public_key.starts_with('U'), "the key is a user's");
}

void nats_url(std::string_view input) {
  for (const std::string& address : nats::read_servers(input).addresses) {
    require(address.find('@') == std::string::npos, "an address holds no login");
  }
}

}  // namespace nodetide::fuzz
