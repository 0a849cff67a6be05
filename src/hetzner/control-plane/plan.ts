import { parseAddress } from '../../net/address.ts';
import type { Balancer } from '../api/model.ts';
import { caphLabelPrefix } from '../balancer/labels.ts';
import { afterAdoption, faultPlan } from '../balancer/plan.ts';
import type { Change, Notice, Plan } from '../balancer/plan.ts';
import { planListeners, planSettings } from '../balancer/settings.ts';
import { findBalancer, newName, ownLabels, withoutOwnLabels } from './identity.ts';
import { wantedListeners } from './listeners.ts';
import { planTargets } from './plan-targets.ts';
import type { TargetFacts } from './plan-targets.ts';
import type { ClusterView, Ownership } from './view.ts';

export interface ControlPlanePlan extends Plan {
  /** To be stored before the changes are made. */
  ownership: Ownership;
  /** Machines whose absence should be confirmed before the changes are made. */
  vanished: string[];
}

function planRelease(cluster: ClusterView, balancer: Balancer): Change {
  if (!cluster.spec.name && !balancer.protected) {
    return { kind: 'delete', reason: 'the cluster is being deleted' };
  }
  return {
    kind: 'relabel',
    labels: withoutOwnLabels(cluster, balancer),
    reason: `the cluster is being deleted, and ${balancer.name} is ${balancer.protected ? 'protected' : 'named in its spec'}, so it is kept`,
  };
}

function networkNotices(cluster: ClusterView, network: number | undefined): Notice[] {
  if (!cluster.wantsNetwork || network !== undefined) return [];
  const message = `spec.hcloudNetwork is enabled, but no single network has the label ${caphLabelPrefix}${cluster.name}=owned. Create or label it.`;
  return [{ level: 'fault', reason: 'NetworkAttachFailed', message }];
}

function endpointNotices({ endpoint: { host } }: ClusterView, balancer: Balancer): Notice[] {
  const addresses = [balancer.ipv4, balancer.ipv6, ...balancer.networks.map(({ ip }) => ip)];
  const address = parseAddress(host ?? '')?.text;
  if (address === undefined || addresses.includes(address)) return [];
  const message = `spec.controlPlaneEndpoint.host is ${address}, but the load balancer is at ${balancer.ipv4 ?? 'no address'}. Clients reach it only if that address forwards to it.`;
  return [{ level: 'warning', reason: 'EndpointMismatch', message }];
}

function planCreation(cluster: ClusterView, facts: TargetFacts): Plan {
  const { region, type, algorithm } = cluster.spec;
  if (!region) {
    return faultPlan('LoadBalancerCreateFailed', 'Set spec.controlPlaneLoadBalancer.region.');
  }
  const { listeners, notices } = wantedListeners(cluster, []);
  const balancer = {
    name: newName(cluster),
    type,
    place: { location: region },
    algorithm,
    labels: ownLabels(cluster),
    network: facts.network,
    publicInterface: true,
    // The extra ports follow, so that a bad one cannot keep the API server from being reached.
    listeners: listeners.slice(0, 1),
  };
  return {
    balancer: undefined,
    changes: [{ kind: 'create', balancer, reason: 'the cluster has none' }],
    candidates: [],
    notices: [...notices, ...networkNotices(cluster, facts.network)],
  };
}

/** Everything that should change at Hetzner for one HetznerCluster. */
export function planControlPlane(
  cluster: ClusterView,
  balancers: Balancer[],
  facts: TargetFacts,
): ControlPlanePlan {
  const match = findBalancer(cluster, balancers);
  const idle = { ownership: cluster.ownership, vanished: [] };
  if (cluster.deleting) {
    const ours = match.found && match.labelled ? match.found : undefined;
    if (!match.found && match.ambiguous) {
      return { ...faultPlan('LoadBalancerDeleteFailed', match.refusal ?? ''), ...idle };
    }
    const changes = ours ? [planRelease(cluster, ours)] : [];
    return { balancer: ours, changes, candidates: [], notices: [], ...idle };
  }
  if (!match.found) {
    const { refusal } = match;
    const plan = refusal
      ? faultPlan('LoadBalancerFailedToOwn', refusal)
      : planCreation(cluster, facts);
    return { ...plan, ...idle };
  }

  const { found: balancer, labelled } = match;
  const { name, type, algorithm } = cluster.spec;
  const labels = labelled
    ? balancer.labels
    : { ...withoutOwnLabels(cluster, balancer), ...ownLabels(cluster) };
  // What we put on another balancer says nothing about this one.
  const ownership =
    cluster.ownership.balancer === balancer.id ? cluster.ownership : { targets: {}, ports: [] };
  const wanted = wantedListeners(cluster, balancer.listeners);
  // A balancer that the user brought may serve other things too.
  const ownsPort = (port: number): boolean => !name || ownership.ports.includes(port);
  const listeners = planListeners(balancer, wanted.listeners, ownsPort);
  const targets = planTargets({ ...cluster, ownership }, balancer, facts);
  const ports = new Set([
    ...wanted.listeners.map((each) => each.listen_port),
    ...ownership.ports.filter((port) => balancer.listeners.some((one) => one.listen_port === port)),
  ]);
  return {
    balancer,
    changes: afterAdoption([
      ...planSettings(balancer, { labels, name, type, algorithm, network: facts.network }),
      ...listeners.changes,
      ...targets.changes,
    ]),
    candidates: targets.candidates,
    notices: [
      ...(balancer.networks.length > 0 ? [] : networkNotices(cluster, facts.network)),
      ...wanted.notices,
      ...listeners.notices,
      ...targets.notices,
      ...endpointNotices(cluster, balancer),
    ],
    ownership: {
      balancer: balancer.id,
      targets: targets.owned,
      ports: [...ports].sort((a, b) => a - b),
    },
    vanished: targets.vanished,
  };
}
