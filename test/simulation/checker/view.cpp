#include "test/simulation/checker/view.hpp"
#include "test/simulation/checker/device_counts.hpp"

#include <algorithm>

namespace nodetide::checking {
namespace {

void note_dropouts(const View& view, View::Known& known, const Group& fresh, Time now) {
  for (const Machine& before : known.group->machines) {
    const Machine* after = fresh.find(before.id);
    // Allowance: a node that was ready only between two observations was never ready, as far as nodetide knows.
    const bool* seen_ready = view.was_ready.find(NodeName(before.node_key));
    const bool has_worked = before.joined && (seen_ready == nullptr || *seen_ready);
    if (has_worked || before.deleting || (after != nullptr && !after->deleting)) continue;
    const Time since = !before.failure ? before.created.value_or(Time{}) : Time{};
    known.first_dropout = now < known.last_dropout + dropout_memory ? std::min(known.first_dropout, since) : since;
    known.last_dropout = now;
  }
}

void recount_devices(View& view, const NodeName& name) {
  const Shared<Node>* known = view.nodes.find(name);
  if (known == nullptr) return;
  Node node = **known;
  uncount_devices_in(node.allocatable);
  for (const auto& [id, slice] : view.slices) {
    if (slice->reach.node == name) count_devices_in(node.allocatable, slice->devices);
  }
  view.nodes[name] = share(std::move(node));
}

void forget(View& view, const Gone& gone) {
  if (const Shared<DeviceSlice>* slice = gone.source == Source::DeviceSlices ? view.slices.find(gone.name) : nullptr) {
    const NodeName node = (*slice)->reach.node;
    view.slices.erase(gone.name);
    recount_devices(view, node);
  }
  if (gone.source == Source::PodTemplates) view.pod_templates.erase(gone.name);
  if (gone.source == Source::CapacityBuffers) view.buffers.erase(gone.name);
  if (gone.source == Source::ProvisioningRequests) view.requests.erase(gone.name);
  if (gone.source == Source::Pods) view.pods.erase(gone.name);
  if (gone.source == Source::Nodes) view.nodes.erase(NodeName(gone.name.name));
  if (gone.source == Source::Groups) view.groups.erase(GroupId(gone.name.name));
  if (gone.source == Source::DaemonSets) view.daemon_sets.erase(gone.name);
  if (gone.source == Source::Deployments) view.deployments.erase(gone.name);
  if (gone.source == Source::Priorities) view.priorities = {};
  if (gone.source == Source::Claims) view.storage.claims.erase(gone.name);
  if (gone.source == Source::Volumes) view.storage.volumes.erase(gone.name.name);
  if (gone.source == Source::StorageClasses) view.storage.classes.erase(gone.name.name);
}

}  // namespace

View View::truth_of(const simulated::World& world) {
  View view;
  for (const Source source :
       {Source::Pods, Source::Nodes, Source::Groups, Source::DaemonSets, Source::Claims, Source::Volumes,
        Source::StorageClasses, Source::CsiNodes, Source::CsiDrivers, Source::DeviceSlices, Source::PodTemplates,
        Source::CapacityBuffers, Source::ProvisioningRequests}) {
    for (const auto& [name, entry] : world.objects.all(source))
      view.apply(Observed{source, name, entry.object}, world.now());
  }
  return view;
}

void View::apply(const Event& event, Time now) {
  const auto put_group = [&](const Shared<Group>& fresh) {
    Known& known = groups[fresh->id];
    if (known.group && known.group->declared != fresh->declared) known.defined = now;
    if (known.group) note_dropouts(*this, known, *fresh, now);
    known.short_since = fresh->alive() < fresh->target ? std::optional(known.short_since.value_or(now)) : std::nullopt;
    known.group = fresh;
  };
  const auto put = [&](const Observed& observed) {
    std::visit(Overloaded{[&](const Shared<Pod>& pod) { pods[observed.name] = counting_devices(pod); },
                          [&](const Shared<DeviceSlice>& slice) {
                            slices[observed.name] = slice;
                            recount_devices(*this, slice->reach.node);
                          },
                          [&](const Shared<PodTemplate>& pod_template) { pod_templates[observed.name] = pod_template; },
                          [&](const Shared<CapacityBuffer>& buffer) { buffers[observed.name] = buffer; },
                          [&](const Shared<ProvisioningRequest>& request) { requests[observed.name] = request; },
                          [&](const Shared<Node>& node) {
                            nodes[node->name] = node;
                            if (!slices.empty()) recount_devices(*this, node->name);
                            if (node->ready || !was_ready.contains(node->name)) was_ready[node->name] = node->ready;
                          },
                          [&](const Shared<DaemonSet>& set) { daemon_sets[observed.name] = set; }, put_group,
                          [&](const Shared<Deployment>& deployment) { deployments[observed.name] = deployment; },
                          [&](const Shared<Priorities>& tiers) { priorities = tiers; },
                          [&](const Shared<Claim>& claim) { storage.claims[observed.name] = claim; },
                          [&](const Shared<Volume>& volume) { storage.volumes[observed.name.name] = volume; },
                          [&](const Shared<StorageClass>& kind) { storage.classes[observed.name.name] = kind; },
                          [&](const Shared<AttachLimits>&) { storage.limited = true; },
                          [&](const Shared<CsiDriver>&) { storage.limited = true; }, [](const auto&) {}},
               observed.object);
  };
  std::visit(Overloaded{put, [&](const Gone& gone) { forget(*this, gone); },
                        [&](const SourceChanged& changed) {
                          sources.at(static_cast<std::size_t>(changed.source)) = changed.state;
                          if (changed.state == SourceState::Live) listed = now;
                        },
                        [&](const Heartbeat& heartbeat) {
                          ++beats;
                          last_beat = heartbeat.sent;
                        },
                        [](const auto&) {}},
             event);
}

const Group* View::group(const GroupId& id) const {
  const Known* known = groups.find(id);
  return known != nullptr ? known->group.get() : nullptr;
}

std::pair<const Group*, const Machine*> View::owner_of(const NodeName& node) const {
  for (const auto& [id, known] : groups) {
    for (const Machine& machine : known.group->machines) {
      if (machine.node_key == node.value) return {known.group.get(), &machine};
    }
  }
  return {};
}

std::vector<Shared<Pod>> View::pods_on(const NodeName& node) const {
  std::vector<Shared<Pod>> found;
  for (const auto& [name, pod] : pods) {
    if (pod->node == node) found.push_back(pod);
  }
  return found;
}

Layout View::layout(const std::function<Presence(const Pod&)>& presence) const {
  Layout all{.storage = storage};
  all.sites.reserve(nodes.size());
  for (const auto& [name, node] : nodes) {
    Site& site = all.sites.emplace_back(
        Site{.node = *node, .open = node->ready && !node->marks.cordoned && !node->marks.deletion_taint});
    for (const Shared<Pod>& pod : pods_on(name)) {
      if (const Presence how = presence(*pod); how != Presence::Gone)
        site.guests.push_back({pod->shape, pod->deleted.has_value(), how == Presence::Yields});
    }
  }
  return all;
}

Layout View::layout() const {
  return layout([](const Pod&) { return Presence::Stays; });
}

void View::add_daemons(Site& site) const {
  for (const auto& [name, set] : daemon_sets) {
    const auto is_its = [&owner = set->shape->owner](const Guest& guest) { return guest.shape->owner == owner; };
    if (std::ranges::none_of(site.guests, is_its)) site.guests.push_back({set->shape});
  }
}

Site View::new_site(const simulated::GroupSpec& spec, const std::string& name) const {
  Site site{.node = {.name = NodeName(name),
                     .labels = spec.node.labels,
                     .taints = spec.node.taints,
                     .capacity = spec.node.capacity,
                     .allocatable = spec.node.capacity,
                     .ready = true}};
  site.node.allocatable -= spec.node.reserved;
  count_devices_in(site.node.allocatable, spec.node.devices);
  site.node.labels[std::string(hostname_label)] = name;
  add_daemons(site);
  return site;
}

int places_filled(const Group& group) {
  return group.deleting_fills_target ? static_cast<int>(group.machines.size()) : group.alive();
}

bool is_honest(const Group& group, const simulated::GroupSpec& spec) {
  const DeclaredNode& declared = group.declared;
  return declared.resources == spec.node.capacity && declared.labels == spec.node.labels &&
         declared.taints == spec.node.taints && declared.devices == spec.node.devices;
}

bool must_stay_or_move(const Pod& pod, const Settings& settings) {
  const PodShape& shape = *pod.shape;
  if (shape.daemon || shape.mirror) return false;
  return shape.priority >= settings.expendable_below || shape.safe_to_evict == SafeToEvict::No || shape.unsupported;
}

bool must_stay(const Pod& pod, const Settings& settings) {
  const PodShape& shape = *pod.shape;
  if (!must_stay_or_move(pod, settings)) return false;
  if (shape.unsupported || shape.safe_to_evict == SafeToEvict::No || shape.safe_to_evict == SafeToEvict::OnCompletion)
    return true;
  const bool keeps_data = settings.drain.skip_local_storage && !shape.local_volume.empty();
  return shape.safe_to_evict != SafeToEvict::Yes && (shape.owner.kind == OwnerKind::None || keeps_data);
}

bool deserves_a_node(const Pod& pod, const Settings& settings) {
  const PodShape& shape = *pod.shape;
  const bool bypassed = pod.scheduling == Scheduling::Unseen && !settings.scale_up.bypassed_schedulers.empty();
  return (pod.scheduling == Scheduling::Unschedulable || bypassed) && !pod.deleted && !shape.daemon &&
         shape.priority >= settings.expendable_below && !shape.unsupported;
}

}  // namespace nodetide::checking
