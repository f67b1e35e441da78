#include "test/differential/world.hpp"

namespace nodetide::test::generated {
namespace {

// What the claims of one pod are drawn from. 1.34 tries pools and slices in no fixed order, and the devices of one
// request in every order. So each theme keeps to mixtures whose answer is the same for 1.36's order.
struct Theme {
  std::vector<std::string> classes;
  std::vector<std::string> counts;
  int constraint_percent = 0;
  bool failing_selectors = false;
};

const Theme one_slice{{"gpu", "gpu", "gpu", "gpu", "h100", "near"}, {"", "1", "1", "2", "2", "3", "All"}, 35, true};
const Theme mixed{{"gpu", "h100", "fpga", "fpga", "sound-part", "sound-part", "tpu"}, {"", "1", "2", "2", "3", "All"}};
const Theme matched{{"gpu", "fpga"}, {"", "1", "2"}, 100};
const Theme partitions{{"part", "part", "part", "tpu"}, {""}, 60};
const Theme shared_nics{{"nic", "nic", "nic", "nic", "nic", "gpu"}, {""}, 40};

std::string selector_text(Dice& dice, bool may_fail) {
  const std::string own = "device.attributes[device.driver]";
  const std::string memory = "device.capacity[device.driver].memory";
  if (may_fail && dice.chance(35)) {
    return dice.pick({own + ".numa == 0", own + ".numa > 0 && " + own + ".model == 'h100'", "1 / " + own + ".numa == 1",
                      "device.attributes['bus.example.com'].root.startsWith('0')",
                      own + ".model != 'l4' || " + own + ".absent", own + ".healthy ? dyn(true) : " + own + ".model"});
  }
  return dice.pick({own + ".model == 'h100'", own + "['model'] in ['a100', 'h100']", own + ".healthy",
                    "cel.bind(own, " + own + ", own.model.upperAscii().matches('^[HL]'))",
                    memory + ".compareTo(quantity('40Gi')) >= 0", memory + ".isLessThan(quantity('75Gi'))",
                    own + ".firmware.isGreaterThan(semver('1.9.0'))", own + ".firmware.major() == 1",
                    "has(" + own + ".numa) && " + own + ".numa == 0", own + ".?numa.orValue(1) == 1",
                    "'root' in device.attributes['bus.example.com']", own + ".absent == 1 || " + own + ".model != ''",
                    "['h', 'a'].exists(start, " + own + ".model.startsWith(start))"});
}

Text device_toleration(Dice& dice) {
  const Text effect = dice.maybe(30, dice.word({"NoSchedule", "NoExecute"}));
  const Text key = dice.word({"worn", "worn", "hot"});
  if (dice.chance(65)) return object({{"key", dice.maybe(60, key)}, {"operator", quote("Exists")}, {"effect", effect}});
  return object({{"key", key}, {"value", dice.maybe(60, dice.word({"x", "y"}))}, {"effect", effect}});
}

class ClaimWriter {
 public:
  ClaimWriter(Dice& dice, const Theme& theme, bool shares) : dice_(dice), theme_(theme), shares_(shares) {}

  Text spec() {
    const Text requests = array({dice_.chance(98) ? request("r0") : "", dice_.chance(45) ? request("r1") : "",
                                 dice_.chance(12) ? request("r2") : ""});
    const bool constrained = !requests.empty() && dice_.chance(theme_.constraint_percent);
    const Text constraints = constrained ? array({constraint(), dice_.maybe(15, constraint())}) : "";
    return object({{"devices", object({{"requests", requests}, {"constraints", constraints}})}});
  }

 private:
  // With no name it is a request's `exactly`.
  Text alternative(const std::string& name) {
    const std::string device_class = dice_.chance(1) ? "absent" : dice_.pick(theme_.classes);
    std::string count = dice_.pick(theme_.counts);
    // 1.34 mixes up the alternatives if any but the first asks for all devices.
    if (count == "All" && !name.empty() && name != "a0") count = "1";
    const Text expression = object({{"expression", quote(selector_text(dice_, theme_.failing_selectors))}});
    const Text amounts = object({{"bandwidth", dice_.word({"250m", "1", "2", "2500m", "3", "5", "7", "9"})},
                                 {"memory", dice_.maybe(20, dice_.word({"8Gi", "20Gi"}))}});
    return object({{"name", name.empty() ? "" : quote(name)},
                   {"deviceClassName", quote(device_class)},
                   {"selectors", dice_.maybe(35, array({object({{"cel", expression}})}))},
                   {"allocationMode", count == "All" ? quote(count) : dice_.maybe(30, quote("ExactCount"))},
                   {"count", count == "All" ? "" : count},
                   {"adminAccess", dice_.maybe(name.empty() ? 10 : 0, "true")},
                   {"tolerations", dice_.maybe(30, array({device_toleration(dice_)}))},
                   {"capacity", dice_.maybe(device_class == "nic" ? 70 : 0, object({{"requests", amounts}}))}});
  }

  Text request(const std::string& name) {
    names_.push_back(name);
    if (dice_.chance(75)) return object({{"name", quote(name)}, {"exactly", alternative("")}});
    names_.push_back(name + dice_.pick({"/a0", "/a1"}));
    return object(
        {{"name", quote(name)},
         {"firstAvailable", array({alternative("a0"), alternative("a1"), dice_.maybe(25, alternative("a2"))})}});
  }

  Text constraint() {
    const Text first = dice_.word(names_);
    const Text second = dice_.word(names_);
    const Text requests = dice_.maybe(35, array({first, second == first ? "" : second}));
    const std::string kind = theme_.classes.front();
    // 1.34 tells devices apart and not their values, which is the same only for an attribute that is unique.
    if (shares_ && dice_.chance(45))
      return object({{"requests", requests}, {"distinctAttribute", quote(kind + ".example.com/serial")}});
    const std::string own = kind + ".example.com/" + dice_.pick({"numa", "model", "firmware", "healthy"});
    return object({{"requests", requests}, {"matchAttribute", dice_.word({own, "bus.example.com/root"})}});
  }

  Dice& dice_;
  const Theme& theme_;
  bool shares_;
  // What a constraint may name.
  std::vector<std::string> names_;
};

void add_device_probe(Dice& dice, World& world, const std::string& name, DeviceFeatures features,
                      const std::vector<std::string>& allocated) {
  const std::vector<const Theme*> themes =
      features.shares ? std::vector{&shared_nics, &shared_nics, &shared_nics, &one_slice, &partitions}
                      : std::vector{&one_slice, &mixed, &mixed, &matched, &partitions};
  const Theme& theme = *themes.at(static_cast<std::size_t>(dice.between(0, 4)));
  const ObjectName id{namespace_names.front(), name};
  const Text served = dice.maybe(12, dice.pick({"1", "2", "3"}));
  std::vector<Text> wishes{served.empty() ? "" : object({{served_resource, served}})};
  std::vector<Text> uses;
  std::vector<Text> statuses;
  std::vector<Manifest> claims;
  const bool may_claim = served.empty() || !features.plugins;
  if (may_claim && !allocated.empty() && dice.chance(10)) {
    const Text claim = dice.chance(90) ? dice.word(allocated) : quote("absent");
    uses.push_back(object({{"name", quote("joined")}, {"resourceClaimName", claim}}));
    wishes.push_back(object({{"allocated", claim}}));
  }
  const bool needs_none = !may_claim || (!uses.empty() && dice.chance(50));
  for (int left = needs_none ? 0 : dice.between(1, dice.between(1, 2)); left > 0; --left) {
    const std::string entry = "c" + std::to_string(left);
    const ObjectName claim{id.namespace_name, std::string(name).append("-").append(entry)};
    const Text& spec = wishes.emplace_back(ClaimWriter(dice, theme, features.shares).spec());
    const Text body = object({{"spec", spec}});
    const bool own = dice.chance(25);
    uses.push_back(
        object({{"name", quote(entry)}, {own ? "resourceClaimTemplateName" : "resourceClaimName", quote(claim.name)}}));
    claims.push_back({Source::DeviceClaims, claim, body, "", !own && dice.chance(1), own ? name : ""});
    if (!own) continue;
    claims.push_back({Source::DeviceClaimTemplates, claim, object({{"spec", body}})});
    statuses.push_back(object({{"name", quote(entry)}, {"resourceClaimName", quote(claim.name)}}));
  }
  world.manifests.push_back({Source::Pods, id, device_pod("", uses, served),
                             statuses.empty() ? "" : object({{"resourceClaimStatuses", array(statuses)}})});
  world.manifests.insert(world.manifests.end(), claims.begin(), claims.end());
  world.probes.push_back(id);
  world.wishes.push_back(array(wishes));
}

}  // namespace

World generate_device_world(Seed seed, int probes) {
  Dice dice(seed);
  const DeviceFeatures features{.shares = seed.value % 2 == 0, .plugins = seed.value % 3 == 0};
  World world{.gates = features.shares ? all_device_gates : whole_device_gates};
  world.manifests.push_back({Source::Namespaces,
                             {.name = namespace_names.front()},
                             R"({"metadata":{"labels":{"resource.kubernetes.io/admin-access":"true"}}})"});
  const std::vector<std::string> allocated = add_devices(dice, world, features);
  for (int index = 0; index < probes; ++index)
    add_device_probe(dice, world, "probe-" + std::to_string(index), features, allocated);
  return world;
}

}  // namespace nodetide::test::generated
