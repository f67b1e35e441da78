#include "tools/nodetide/explain/explain.hpp"

namespace nodetide::explain {

// With no default, a new cause does not compile until it has a remedy.
std::string_view remedy(Cause cause) {
  switch (cause) {
    case Cause::None:
      return "Nothing needs to change.";
    case Cause::PendingPods:
      return "Scale the workload down, or lower the group's maximum size, to buy fewer nodes.";
    case Cause::BelowMinimum:
      return "Lower the group's minimum size, or drop --enforce-node-group-min-size.";
    case Cause::Empty:
    case Cause::Underused:
      return "To keep a node, annotate it cluster-autoscaler.kubernetes.io/scale-down-disabled=true.";
    case Cause::Unready:
      return "Repair the node, or raise --scale-down-unready-time.";
    case Cause::MachineFailed:
      return "Mend what the provider reports, such as a quota, a machine type that is sold out or a bad image.";
    case Cause::NeverJoined:
      return "Read the machine's boot log. If it is merely slow, raise --max-node-provision-time.";
    case Cause::TargetUnfilled:
      return "Check the provider's quota, and that its controllers are running.";
    case Cause::NodeLost:
      return "Find out what deleted the Node or stopped its kubelet. A spot machine may have been reclaimed.";
    case Cause::SpareMachine:
      return "Nothing needs to change: the group had grown past a machine that was slow to be deleted.";
    case Cause::NeverScheduled:
      return "Read the pod's FailedScheduling event: its scheduler holds it back for a reason other than room, such "
             "as a queue's quota.";
    case Cause::Parked:
      return "Start the machine or delete it yourself. nodetide leaves a machine alone that was stopped on purpose.";
    case Cause::ZoneBalance:
      return "Use one group for each zone, or suspend the Auto Scaling group's AZRebalance process.";
    case Cause::LastReadyReplica:
      return "It ends when the replica that is moving is ready. If that takes long, look at that pod's events.";
    case Cause::UnmatchedNode:
      return "Give that node the provider id of its machine, with the kubelet's providerID or a cloud controller.";
    case Cause::WrongMachineRemoved:
      return "Check that the group's provider deletes the Machine that is annotated delete-machine. Changing the "
             "group's machine template lets it shrink again.";
    case Cause::NoAccess:
      return "Check nodetide's permissions and its connection to the provider. It keeps trying.";
    case Cause::AwaitingMachine:
      return "The pod can start once the machine is ready. If that takes longer than --max-node-provision-time, "
             "nodetide tries again, with another group if one fits.";
    case Cause::AwaitingScheduler:
      return "The scheduler should bind the pod soon. If it does not, the pod's FailedScheduling event says why.";
    case Cause::AwaitingTermination:
      return "It ends when the terminating pod is gone. If that pod lingers, check its grace period and finalizers.";
    case Cause::Nominated:
      return "It ends when the pods that the scheduler preempted have left that node.";
    case Cause::Expendable:
      return "Give the pod a higher priority class, or lower --expendable-pods-priority-cutoff.";
    case Cause::TooNew:
      return "Shorten --new-pod-scale-up-delay, or the pod's cluster-autoscaler.kubernetes.io/pod-scale-up-delay "
             "annotation. The short wait during a rollout ends by itself.";
    case Cause::DaemonPod:
      return "Make room on its node, or give the DaemonSet a priority class that can preempt other pods.";
    case Cause::OtherScheduler:
      return "Add its scheduler to --allowed-scheduler-names.";
    case Cause::NoGroupHelps:
      return "Add a group whose nodes suit the pod, and check that --node-group-auto-discovery finds it.";
    case Cause::NoNodeCanHelp:
      return "Mend the pod or the object that it depends on; a new node would change nothing.";
    case Cause::WorkBudgetSpent:
      return "The next plan follows at once. A higher --max-nodes-per-scaleup makes for larger steps.";
    case Cause::NoReadyNode:
      return "Bring one node up by hand, or set --scale-up-from-zero=true.";
    case Cause::DoesNotFit:
      return "Change the pod's requests or constraints, or add a group whose nodes meet them.";
    case Cause::GroupAtMaximum:
      return "Raise the group's maximum size.";
    case Cause::ClusterLimit:
      return "Raise the limit that is named, or free nodes elsewhere in the cluster.";
    case Cause::FleetLimit:
      return "Raise that limit in the hubs' --fleet-limits file, or free nodes in a cluster that shares it. "
             "nodetide status on a hub shows how it stands.";
    case Cause::OutOfCapacity:
      return "Raise the cloud's quota, or add a group of another machine type or zone to fall back on.";
    case Cause::GroupBackedOff:
      return "Mend the failure, and the next attempt will work. --initial-node-group-backoff-duration and "
             "--max-node-group-backoff-duration set the wait.";
    case Cause::GroupUnhealthy:
    case Cause::ClusterUnhealthy:
      return "Repair or delete the unready nodes, or raise --ok-total-unready-count or --max-total-unready-percentage.";
    case Cause::GroupUnresponsive:
      return "Check that the provider's API and controllers are working.";
    case Cause::NoTemplate:
      return "Describe the group's nodes to nodetide, as with Cluster API's capacity annotations, or give it one node "
             "to learn from.";
    case Cause::PurchaseDidNotHelp:
      return "Make the group's description match its real nodes, or change the pod. Either ends the wait.";
    case Cause::ResizeFailed:
    case Cause::DeleteFailed:
    case Cause::CallFailed:
      return "Mend the error that is quoted; check nodetide's permissions and the provider's health.";
    case Cause::IncreaseReverted:
    case Cause::ShrinkDidNotStick:
    case Cause::NotApplied:
      return "Stop whatever else sets the group's size, such as a GitOps tool or a second autoscaler.";
    case Cause::GroupMisconfigured:
    case Cause::BadConfiguration:
      return "Correct the setting that is named.";
    case Cause::GroupPaused:
      return "Lift the pause that is named.";
    case Cause::GroupRolling:
      return "Let the rollout finish, or roll it back.";
    case Cause::GroupChanging:
      return "It ends when the group's machines match its size. If they never do, check the provider's controllers.";
    case Cause::GroupCannotShrink:
      return "Give the provider a way to delete one chosen machine, or shrink the group by hand.";
    case Cause::GroupGone:
    case Cause::NotInGroup:
      return "A group is managed if it has a minimum and a maximum size and matches --node-group-auto-discovery.";
    case Cause::OtherCluster:
      return "Narrow --node-group-auto-discovery to this cluster's groups.";
    case Cause::ScaleDownDisabled:
      return "Set --scale-down-enabled=true.";
    case Cause::OptedOut:
      return "Remove the annotation that is named from the node.";
    case Cause::UnreadyRemovalDisabled:
      return "Repair or delete the node, or set --scale-down-unready-enabled=true.";
    case Cause::StillStarting:
      return "It ends when the node is ready and rid of its startup taints, or after --max-node-startup-time.";
    case Cause::Utilized:
      return "Lower its pods' requests, or raise --scale-down-utilization-threshold (for GPUs, "
             "--scale-down-gpu-utilization-threshold).";
    case Cause::NeededByPendingPod:
      return "It ends when that pod is bound or deleted.";
    case Cause::GroupAtMinimum:
      return "Lower the group's minimum size.";
    case Cause::ClusterMinimum:
      return "Lower the minimum in the flag that is named.";
    case Cause::NoPlaceForPod:
      return "Make room for that pod on another node, or loosen its requests and constraints.";
    case Cause::NotIdleLongEnough:
      return "Shorten --scale-down-unneeded-time, or the group's own setting.";
    case Cause::NotUnreadyLongEnough:
      return "Shorten --scale-down-unready-time, or the group's own setting.";
    case Cause::Cooldown:
      return "Shorten --scale-down-delay-after-add, --scale-down-delay-after-delete or "
             "--scale-down-delay-after-failure, whichever applies.";
    case Cause::TooManyRemovals:
      return "Raise the flag that is named to remove more nodes at once.";
    case Cause::RecentlyFailed:
      return "Mend the failure. --unremovable-node-recheck-timeout sets the wait before the next attempt.";
    case Cause::OwnNode:
      return "It can go after the other unneeded nodes. To spare it the wait, run nodetide on a node that stays.";
    case Cause::BeingRemoved:
      return "To keep it, annotate it cluster-autoscaler.kubernetes.io/scale-down-disabled=true before its machine is "
             "deleted.";
    case Cause::StaleView:
      return "If the server refuses nodetide, give its role the permission that is named. Otherwise check its "
             "connection; "
             "the log names the failing watch.";
    case Cause::NotUnderstood:
      return "Do without the feature that is named, or size that group by hand. nodetide does not act on a guess.";
    case Cause::ControllerMissing:
      return "Restore the pod's controller, or delete the pod.";
    case Cause::TooFewReplicas:
      return "Give the workload more replicas, or lower --min-replica-count.";
    case Cause::NotReplicated:
      return "Annotate the pod cluster-autoscaler.kubernetes.io/safe-to-evict=true. For a custom controller, "
             "--skip-nodes-with-custom-controller-pods=false also works.";
    case Cause::SystemPod:
      return "Give the pod a disruption budget, or set --skip-nodes-with-system-pods=false.";
    case Cause::NotSafeToEvict:
      return "Remove the annotation that is named from the pod, or move the pod yourself.";
    case Cause::AwaitingCompletion:
      return "It ends when the pod does. Without its safe-to-evict annotation it could be evicted sooner.";
    case Cause::LocalStorage:
      return "List the volume in the pod's cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes annotation, or "
             "set --skip-nodes-with-local-storage=false.";
    case Cause::BudgetSpent:
      return "Loosen the disruption budget, or give the workload more healthy replicas.";
    case Cause::SeveralBudgets:
      return "Change the budgets' selectors so that only one matches the pod.";
    case Cause::TaintFailed:
      return "Check that nodetide may update nodes, and that no admission webhook refuses it.";
    case Cause::TaintLifted:
      return "Stop whatever removes the ToBeDeletedByClusterAutoscaler taint, such as a second autoscaler.";
    case Cause::EvictionRefused:
      return "Check the pod's disruption budget and any admission webhook, or raise --max-pod-eviction-time.";
    case Cause::DrainTimedOut:
      return "Find what keeps the pod from ending, such as a finalizer, or raise --max-graceful-termination-sec.";
    case Cause::Interrupted:
    case Cause::WrongEpoch:
    case Cause::DeadlinePassed:
    case Cause::Unexpected:
    case Cause::OutOfBounds:
    case Cause::NodeOccupied:
    case Cause::MachineLeaving:
    case Cause::WriteUnsettled:
      return "Nothing needs to be done: nodetide plans again from what it sees now.";
    case Cause::DryRun:
      return "Run nodetide without --dry-run.";
    case Cause::ActorCrashed:
      return "nodetide restarts the actor by itself. This is a bug; please report it with the log.";
  }
  return "";
}

}  // namespace nodetide::explain
