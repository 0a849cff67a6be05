import { bindingDefinition } from '../../../src/aws/binding/resource.ts';
import type { BindingSettings } from '../../../src/aws/binding/settings.ts';
import { nodes } from '../../../src/kube/builtin.ts';
import { renderCrd } from '../../../src/kube/crd.ts';
import type { KubeObject } from '../../../src/kube/resource.ts';
import type { SecurityGroup } from '../../aws/account.ts';
import type { MemoryServer } from '../memory-server.ts';
import type { Region } from './region.ts';

const crds = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
};
const bindingCrd = renderCrd(bindingDefinition) as KubeObject;

const settings: Omit<BindingSettings, 'clusterName'> = {
  driftMs: 60_000,
  readBudget: 10,
  pollMs: 2000,
  // Longer than a run, so that the deadline excuses no removal.
  handoverMs: 3_600_000,
  maxBackoffMs: 30_000,
  vpcCacheMs: 600_000,
  sweepWorkers: 3,
  maxTargets: 0,
  mergeRules: false,
  securityGroupTags: {},
  injectGates: true,
  failOpen: true,
  quicVariable: 'QUIC_ID',
};

export interface AwsCluster {
  readonly server: MemoryServer;
  /** That of its one node. */
  readonly securityGroup: SecurityGroup;
  readonly settings: BindingSettings;
}

/** Gives a cluster its CRD and one node. `subnets` are the first three bytes of its pods' addresses. */
export function equipCluster(
  server: MemoryServer,
  { account, vpcId }: Region,
  subnets: readonly string[],
): AwsCluster {
  const tags = { [`kubernetes.io/cluster/${server.name}`]: 'owned' };
  const securityGroup = account.addSecurityGroup({ vpcId, tags });
  const instance = account.addInstance({
    vpcId,
    addresses: [`${subnets[0] ?? ''}.1`],
    prefixes: subnets.map((subnet) => `${subnet}.0/24`),
    securityGroups: [securityGroup.id],
  });
  server.create(crds, bindingCrd);
  server.create(nodes, {
    metadata: { name: 'node' },
    spec: { providerID: `aws:///us-west-2a/${instance}` },
    status: { conditions: [{ type: 'Ready', status: 'True' }] },
  });
  return { server, securityGroup, settings: { ...settings, clusterName: server.name, vpcId } };
}
