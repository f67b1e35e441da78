#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "providers/clusterapi/describe.hpp"

namespace nodetide::clusterapi {

// The watched objects, indexed by owner. It notes which groups each change touches. Not thread-safe.
class Inventory {
 public:
  struct Touched {
    // Groups whose own object or template changed.
    std::set<Ref> directly;
    // Groups whose MachineSets or Machines changed, which happens in bursts.
    std::set<Ref> through_members;
  };

  void put(Scalable object);
  void put(MachineObject object);
  void put(const TemplateKind& kind, TemplateStatus status);
  void erase(const Ref& ref);
  void erase(const TemplateKind& kind, const ObjectName& name);

  // The names of a kind's objects. An empty `namespace_name` means every namespace.
  [[nodiscard]] std::vector<ObjectName> names(Kind kind, const std::string& namespace_name) const;
  [[nodiscard]] std::vector<ObjectName> names(const TemplateKind& kind, const std::string& namespace_name) const;

  // Null if there is none.
  [[nodiscard]] Shared<Scalable> find(const Ref& ref) const;
  [[nodiscard]] Shared<TemplateStatus> template_of(const Scalable& group) const;
  [[nodiscard]] Family family_of(Shared<Scalable> group) const;

  Touched& touched() { return touched_; }

 private:
  void touch_through(const Ref& member);
  void touch_users_of(const TemplateKind& kind, const ObjectName& name);
  void add_machines_of(const Ref& owner, Family& family) const;

  std::map<Ref, Shared<Scalable>> scalables_;
  std::map<Ref, std::set<Ref>> sets_by_owner_;
  // Machines with no owner that can be scaled, such as a control plane's, are not kept.
  std::map<ObjectName, Ref> machine_owners_;
  std::map<Ref, std::map<std::string, Shared<MachineObject>>> machines_by_owner_;
  std::map<std::pair<TemplateKind, ObjectName>, Shared<TemplateStatus>> templates_;
  Touched touched_;
};

}  // namespace nodetide::clusterapi
