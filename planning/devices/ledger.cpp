#include "planning/devices/ledger.hpp"

#include "messages/codec/digest.hpp"

namespace nodetide {
namespace {

Digest seat_key(const NodeName& node, const Pod& pod) { return digest_of(node, pod.shape->namespace_name, pod.name); }

}  // namespace

Shared<DeviceAllocation> DeviceLedger::Account::held() const {
  if (planned) return planned;
  return real && (users > 0 || real->pinned) ? real->allocation : Shared<DeviceAllocation>();
}

template <class Change>
void DeviceLedger::edit(Digest claim, const Change& change) {
  Account& account = accounts_[claim];
  const Shared<DeviceAllocation> before = account.held();
  lagging_ -= account.users > 0 && !before ? 1 : 0;
  change(account);
  if (account.users == 0) account.planned = {};
  const Shared<DeviceAllocation> after = account.held();
  lagging_ += account.users > 0 && !after ? 1 : 0;
  if (account.users == 0 && !account.real) accounts_.erase(claim);
  if (before.get() == after.get()) return;

  for (std::size_t index = 0; before && index < before->devices.size(); ++index) {
    const Digest pool = digest_of(before->devices[index].driver, before->devices[index].pool);
    std::vector<Hold>& holds = holds_[pool].edit();
    std::erase_if(holds, [&](const Hold& hold) { return hold.claim == claim; });
    if (holds.empty()) holds_.erase(pool);
  }
  if (!after) return;
  for (const AllocatedDevice& device : after->devices) {
    if (!device.admin) holds_[digest_of(device.driver, device.pool)].edit().push_back({claim, &device});
  }
}

void DeviceLedger::set_claim(const ObjectName& id, const Shared<DeviceClaim>& claim) {
  edit(digest_of(id), [&](Account& account) { account.real = claim; });
  if (claim)
    claims_[id] = claim;
  else
    claims_.erase(id);
}

void DeviceLedger::set_template(const ObjectName& id, const Shared<DeviceClaimTemplate>& claim_template) {
  if (claim_template)
    templates_[id] = claim_template;
  else
    templates_.erase(id);
}

void DeviceLedger::save(std::vector<Object>& objects) const {
  for (const auto& [id, claim] : claims_) objects.emplace_back(claim);
  for (const auto& [id, claim_template] : templates_) objects.emplace_back(claim_template);
}

void DeviceLedger::count_user(const Pod& pod, int change) {
  for (const ObjectName& claim : device_claims_of(pod))
    edit(digest_of(claim), [&](Account& account) { account.users += change; });
}

void DeviceLedger::seat(const NodeName& node, const Pod& pod, const std::vector<DeviceGrant>& grants) {
  if (grants.empty()) return;
  const Digest seat = seat_key(node, pod);
  std::vector<Digest> accounts;
  for (const DeviceGrant& grant : grants) {
    accounts.push_back(grant.shared.name.empty() ? digest_of(seat, accounts.size()) : digest_of(grant.shared));
    edit(accounts.back(), [&](Account& account) {
      ++account.users;
      if (grant.allocation) account.planned = grant.allocation;
    });
  }
  seats_[seat] = share(std::move(accounts));
}

void DeviceLedger::unseat(const NodeName& node, const Pod& pod) {
  if (seats_.empty()) return;
  const Digest seat = seat_key(node, pod);
  const Shared<std::vector<Digest>>* accounts = seats_.find(seat);
  if (accounts == nullptr) return;
  for (const Digest claim : **accounts) edit(claim, [](Account& account) { --account.users; });
  seats_.erase(seat);
}

const DeviceClaim* DeviceLedger::claim(const ObjectName& id) const {
  const Shared<DeviceClaim>* found = claims_.find(id);
  return found != nullptr ? found->get() : nullptr;
}

const DeviceClaimTemplate* DeviceLedger::claim_template(const ObjectName& id) const {
  const Shared<DeviceClaimTemplate>* found = templates_.find(id);
  return found != nullptr ? found->get() : nullptr;
}

const DeviceAllocation* DeviceLedger::held_by(const ObjectName& claim) const {
  const Account* account = accounts_.find(digest_of(claim));
  return account != nullptr ? account->held().get() : nullptr;
}

int DeviceLedger::users(const ObjectName& claim) const {
  const Account* account = accounts_.find(digest_of(claim));
  return account != nullptr ? account->users : 0;
}

std::span<const DeviceLedger::Hold> DeviceLedger::holds(const std::string& driver, const std::string& pool) const {
  const Cow<std::vector<Hold>>* found = holds_.empty() ? nullptr : holds_.find(digest_of(driver, pool));
  if (found == nullptr) return {};
  return **found;
}

}  // namespace nodetide
