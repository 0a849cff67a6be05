/** The reads that a control plane plan needs beyond the caches. */
import type { Api } from '../../kube/api.ts';
import { secrets } from '../../kube/builtin.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { Balancer, CloudServer } from '../api/model.ts';
import type { Project } from '../api/project.ts';
import { caphLabelPrefix } from '../balancer/labels.ts';
import { MissingToken } from '../balancer/access.ts';
import type { Refused } from '../balancer/targets.ts';
import { findBalancer } from './identity.ts';
import { planControlPlane } from './plan.ts';
import type { ControlPlanePlan } from './plan.ts';
import type { HetznerCluster } from './resources.ts';
import type { ClusterView } from './view.ts';

export function tokenSource({ namespace, spec }: HetznerCluster): string {
  return `Secret ${namespace}/${spec.hetznerSecretRef.name}`;
}

/** Read on every reconcile: a cache would need the right to list all Secrets. */
export async function readToken(
  api: Api,
  object: HetznerCluster,
  signal: AbortSignal,
): Promise<string> {
  const { name, key } = object.spec.hetznerSecretRef;
  const source = tokenSource(object);
  if (!name || !key.hcloudToken) {
    throw new MissingToken('spec.hetznerSecretRef names no token. Set name and key.hcloudToken.');
  }
  const secret = await api
    .get(secrets, { namespace: object.namespace, name }, signal)
    .catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      throw new MissingToken(`Reading ${source} is forbidden. Grant the right to get it.`);
    });
  if (!secret) throw new MissingToken(`${source} does not exist. Create it.`);
  const encoded = secret.data?.[key.hcloudToken];
  if (typeof encoded === 'string' && encoded) return Buffer.from(encoded, 'base64').toString();
  throw new MissingToken(`${source} has no key ${key.hcloudToken}. Put the token there.`);
}

async function networkOf(
  project: Project,
  cluster: ClusterView,
  balancer: Balancer | undefined,
  signal: AbortSignal,
): Promise<number | undefined> {
  if (!cluster.wantsNetwork) return undefined;
  const label_selector = `${caphLabelPrefix}${cluster.name}=owned`;
  return (
    cluster.network ??
    balancer?.networks[0]?.network ??
    (await project.idOf('networks', { label_selector }, signal))
  );
}

export async function planWithFacts(
  project: Project,
  cluster: ClusterView,
  balancers: Balancer[],
  refused: Refused,
  signal: AbortSignal,
): Promise<ControlPlanePlan> {
  const servers = new Map<number, CloudServer>();
  if (cluster.deleting) {
    return planControlPlane(cluster, balancers, { servers, network: undefined, refused });
  }
  const balancer = findBalancer(cluster, balancers).found;
  for (const { server, controlPlane, deleting } of cluster.machines) {
    if (!balancer || server.kind !== 'cloud' || !controlPlane || deleting) continue;
    if (balancer.targets.some((each) => each.type === 'server' && each.id === server.id)) continue;
    const found = await project.server(server.id, signal);
    if (found) servers.set(server.id, found);
  }
  const network = await networkOf(project, cluster, balancer, signal);
  return planControlPlane(cluster, balancers, { servers, network, refused });
}
