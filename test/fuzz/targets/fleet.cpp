#include "bus/nats/options.hpp"
#include "test/fuzz/targets/targets.hpp"
#include "tools/fleet/wire.hpp"

namespace nodetide::fuzz {

void fleet_message(std::string_view input) {
  const fleet::Packet packet = fleet::unpack(input);
  require(fleet::unpack(fleet::pack(packet.header)).header == packet.header, "a header survives being sent again");
  fleet::LineWriter writer;
  for (const fleet::Line& line : fleet::LineReader(std::size_t{1} << 20U).read(packet.body)) writer.write(line);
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
