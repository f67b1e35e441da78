#include "tools/nodetide/fleet/command_line.hpp"

#include "messages/model/text.hpp"
#include "support/environment.hpp"
#include "tools/nodetide/flags/values.hpp"

namespace nodetide {

std::vector<ExtraFlag> with_nats_flags(nats::Options& nats, const std::vector<ExtraFlag>& others) {
  nats.url = environment_variable("NATS_URL");
  std::vector<ExtraFlag> all{{.name = "nats-url", .text = &nats.url},
                             {.name = "nats-ca", .text = &nats.ca},
                             {.name = "nats-cert", .text = &nats.certificate},
                             {.name = "nats-key", .text = &nats.key},
                             {.name = "nats-nkey", .text = &nats.nkey},
                             {.name = "nats-creds", .text = &nats.creds},
                             {.name = "nats-allow-insecure", .on = &nats.allow_insecure}};
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

void judge_words(Options& options) {
  for (const std::string& word : options.words) {
    if (word.find('@') != std::string::npos || word.find("://") != std::string::npos) {
      throw InputError("a URL stands alone among the flags; write --nats-url=URL, with commas between servers");
    }
    options.warnings.push_back(flags::ignored_word(word));
  }
}

}  // namespace nodetide
