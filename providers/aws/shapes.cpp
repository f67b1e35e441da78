#include "providers/aws/shapes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace nodetide::aws {
namespace {

using cloud::Caller;

constexpr std::size_t types_per_call = 100;
constexpr std::int64_t mebibyte = std::int64_t{1} << 20U;

std::string architecture_of(const std::vector<std::string>& supported) {
  return std::ranges::any_of(supported, [](const std::string& name) { return name.starts_with("arm64"); }) ? "arm64"
                                                                                                           : "amd64";
}

Shape shape_of_type(const Document& type) {
  Shape shape{.types = {type["instanceType"].text},
              .architectures = {architecture_of(texts_of(type["processorInfo"]["supportedArchitectures"]))}};
  shape.resources.set("cpu", std::int64_t{1000} * type["vCpuInfo"].need_count("defaultVCpus"));
  shape.resources.set("memory", mebibyte * type["memoryInfo"].need_count("sizeInMiB"));
  for (const Document& gpu : type["gpuInfo"]["gpus"].children) {
    const std::string maker = http::lower_case(gpu["manufacturer"].text);
    if (!maker.empty() && maker != "nvidia" && maker != "amd") continue;
    const std::string_view resource = maker == "amd" ? "amd.com/gpu" : "nvidia.com/gpu";
    // A part of a GPU has a count of zero, but is a whole device to the node.
    const int devices = gpu.need_count(gpu["logicalGpuCount"].integer() > 0 ? "logicalGpuCount" : "count");
    shape.resources.set(resource, shape.resources.get(resource) + devices);
  }
  return shape;
}

// A pod that fits the least of each resource fits whichever type the group picks.
Shape least_of(const std::vector<Shape>& shapes) {
  if (shapes.empty()) throw CallError(CallFailure::Rejected, "EC2 knows no instance type for it");
  Shape least;
  shapes.front().resources.for_each([&](std::string_view name, std::int64_t amount) {
    for (const Shape& shape : shapes) amount = std::min(amount, shape.resources.get(name));
    least.resources.set(name, amount);
  });
  for (const Shape& shape : shapes) {
    least.types.insert(least.types.end(), shape.types.begin(), shape.types.end());
    for (const std::string& architecture : shape.architectures) {
      if (std::ranges::count(least.architectures, architecture) == 0) least.architectures.push_back(architecture);
    }
  }
  return least;
}

std::string capitalised(std::string name) {
  if (!name.empty()) name.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(name.front())));
  return name;
}

// Auto Scaling writes CpuManufacturers/member, EC2 answers cpuManufacturerSet/item, and asks for CpuManufacturer.N.
http::Query requirement_parameters(const Document& requirements) {
  http::Query query;
  for (const Document& field : requirements.children) {
    const std::string name = "InstanceRequirements." + capitalised(field.name);
    if (!field.text.empty()) query.emplace_back(name, field.text);
    int index = 0;
    for (const Document& part : field.children) {
      if (part.text.empty()) continue;
      const bool listed = part.name == "member" || part.name == "item";
      const std::string singular = name.substr(0, name.size() - (name.ends_with("Set") ? 3 : 1));
      query.emplace_back(listed ? fmt::format("{}.{}", singular, ++index) : name + "." + capitalised(part.name),
                         part.text);
    }
  }
  return query;
}

Shape stated_minimums(const http::Query& requirements) {
  const auto value = [&](std::string_view name) {
    const auto found =
        std::ranges::find(requirements, fmt::format("InstanceRequirements.{}", name), &http::Query::value_type::first);
    return found != requirements.end() ? found->second : std::string();
  };
  const auto amount = [&](std::string_view name) {
    return std::clamp<std::int64_t>(parse_integer(value(name)).value_or(0), 0, 1'000'000'000);
  };
  Shape shape;
  shape.resources.set("cpu", 1000 * amount("VCpuCount.Min"));
  shape.resources.set("memory", mebibyte * amount("MemoryMiB.Min"));
  if (value("AcceleratorManufacturer.1") == "nvidia" && value("AcceleratorManufacturer.2").empty()) {
    shape.resources.set("nvidia.com/gpu", amount("AcceleratorCount.Min"));
  }
  return shape;
}

Document only_item(const std::vector<Document>& items, const std::string& what) {
  if (items.empty()) throw CallError(CallFailure::NotFound, "there is no " + what);
  return items.front();
}

}  // namespace

Document Shapes::launch_configuration(const std::string& name, const Caller& caller) {
  return launches_.get("configuration " + name, [&] {
    const Document found =
        only_item(client_.all(&Client::autoscaling, "DescribeLaunchConfigurations",
                              {{"LaunchConfigurationNames.member.1", name}}, "LaunchConfigurations", caller),
                  "launch configuration " + name);
    // Only the type is kept: the rest includes the user data, which may be secret.
    return found["InstanceType"];
  });
}

Document Shapes::launch_template(const Document& specification, bool resolve_alias, const Caller& caller) {
  const std::string key = specification["LaunchTemplateId"].text.empty() ? "LaunchTemplateName" : "LaunchTemplateId";
  const std::string& version = specification["Version"].text;
  http::Query query{{key, specification.need_text(key)},
                    {"LaunchTemplateVersion.1", version.empty() ? "$Default" : version}};
  if (resolve_alias) query.emplace_back("ResolveAlias", "true");
  return launches_.get(http::format_query(query), [&] {
    const Document found = only_item(
        client_.all(&Client::ec2, "DescribeLaunchTemplateVersions", query, "launchTemplateVersionSet", caller),
        "such version of launch template " + query.front().second);
    const Document& data = found["launchTemplateData"];
    return Document{.text = query.front().second + " " + found["versionNumber"].text,
                    .children = {data["instanceType"], data["instanceRequirements"], data["imageId"]}};
  });
}

Shape Shapes::smallest_of(const std::vector<std::string>& types, const Caller& caller) {
  return types_.get(join(types, " "), [&] {
    std::vector<Document> described;
    for (std::size_t first = 0; first < types.size(); first += types_per_call) {
      http::Query query;
      for (std::size_t at = first; at < std::min(first + types_per_call, types.size()); ++at) {
        query.emplace_back(fmt::format("InstanceType.{}", at - first + 1), types[at]);
      }
      std::ranges::move(client_.all(&Client::ec2, "DescribeInstanceTypes", query, "instanceTypeSet", caller),
                        std::back_inserter(described));
    }
    std::vector<Shape> shapes;
    for (const std::string& name : types) {
      const auto found =
          std::ranges::find_if(described, [&](const Document& type) { return type["instanceType"].text == name; });
      if (found != described.end()) shapes.push_back(shape_of_type(*found));
    }
    return least_of(shapes);
  });
}

Shape Shapes::smallest_meeting(const http::Query& requirements, const Document& specification, const Caller& caller) {
  std::string image = launch_template(specification, false, caller)["imageId"].text;
  const std::string key = image + " " + http::format_query(requirements);
  return requirements_.get(key, [&] {
    Shape stated = stated_minimums(requirements);
    std::vector<std::string> types;
    matching_.attempt(key, [&] {
      // Only here, since resolving may need a permission that reading the template does not.
      if (image.starts_with("resolve:ssm:")) image = launch_template(specification, true, caller)["imageId"].text;
      const Document described = client_.ec2("DescribeImages", {{"ImageId.1", image}}, caller)["imagesSet"]["item"];
      if (!described.present()) return;
      stated.architectures = {architecture_of({described["architecture"].text})};
      http::Query query = requirements;
      query.emplace_back("ArchitectureType.1", described["architecture"].text);
      query.emplace_back("VirtualizationType.1", described["virtualizationType"].text);
      for (const Document& type :
           client_.all(&Client::ec2, "GetInstanceTypesFromInstanceRequirements", query, "instanceTypeSet", caller)) {
        types.push_back(type["instanceType"].text);
      }
    });
    std::ranges::sort(types);
    return types.empty() ? stated : smallest_of(types, caller);
  });
}

Shape Shapes::of(const Document& group, const Caller& caller) {
  if (const std::string& name = group["LaunchConfigurationName"].text; !name.empty()) {
    Shape shape = smallest_of({launch_configuration(name, caller).text}, caller);
    shape.revision = name;
    return shape;
  }
  const Document& mixed = group["MixedInstancesPolicy"]["LaunchTemplate"];
  const Document& specification = mixed.present() ? mixed["LaunchTemplateSpecification"] : group["LaunchTemplate"];
  std::vector<std::string> types;
  std::vector<Document> requirements;
  for (const Document& choice : mixed["Overrides"].children) {
    const std::string& type = choice["InstanceType"].text;
    if (!type.empty() && std::ranges::count(types, type) == 0) types.push_back(type);
    if (choice["InstanceRequirements"].present()) requirements.push_back(choice["InstanceRequirements"]);
  }
  if (!types.empty()) {
    Shape shape = smallest_of(types, caller);
    shape.revision = specification["LaunchTemplateName"].text + " " + specification["Version"].text;
    return shape;
  }
  const Document launch = launch_template(specification, false, caller);
  if (requirements.empty() && launch["instanceRequirements"].present()) requirements = {launch["instanceRequirements"]};
  std::vector<Shape> shapes;
  shapes.reserve(requirements.size());
  for (const Document& wanted : requirements) {
    shapes.push_back(smallest_meeting(requirement_parameters(wanted), specification, caller));
  }
  Shape shape = shapes.empty() ? smallest_of({launch.need_text("instanceType")}, caller) : least_of(shapes);
  shape.revision = launch.text;
  return shape;
}

}  // namespace nodetide::aws
