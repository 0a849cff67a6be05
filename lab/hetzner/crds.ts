/** Small definitions of the Cluster API and CAPH kinds that Fairlead reads. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export type CapiVersion = 'v1beta1' | 'v1beta2';

interface Definition {
  spec: { group: string; versions: { name: string; storage: boolean }[] };
}

export const capiGroup = 'cluster.x-k8s.io';
export const caphGroup = 'infrastructure.cluster.x-k8s.io';

const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
const fields = (properties: object): object => ({ ...open, properties });

const hetznerClusterSpec = fields({
  controlPlaneLoadBalancer: fields({
    enabled: { type: 'boolean', default: true },
    port: { type: 'integer', default: 6443 },
    type: { type: 'string', enum: ['lb11', 'lb21', 'lb31'], default: 'lb11' },
    algorithm: { type: 'string', default: 'round_robin' },
    targetAddressFamily: { type: 'string', enum: ['ipv4', 'ipv6', 'dualstack'] },
  }),
});

function define(group: string, kind: string, versions: string[], spec: object = open): Definition {
  const plural = `${kind.toLowerCase()}s`;
  const definition = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: versions.map((name) => ({
        name,
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: 'object', properties: { spec, status: open } } },
      })),
    },
  };
  return definition;
}

function allDefinitions(): Definition[] {
  const folder = process.env.FAIRLEAD_SCHEMAS;
  if (folder) {
    const text = readFileSync(join(folder, 'hetzner-crds.json'), 'utf8');
    return (JSON.parse(text) as { items: Definition[] }).items;
  }
  return [
    ...['Cluster', 'Machine'].map((kind) => define(capiGroup, kind, ['v1beta1', 'v1beta2'])),
    define(caphGroup, 'HetznerCluster', ['v1beta1'], hetznerClusterSpec),
    ...['HCloudMachine', 'HetznerBareMetalMachine', 'HetznerBareMetalHost'].map((kind) =>
      define(caphGroup, kind, ['v1beta1']),
    ),
  ];
}

/**
 * The real CRDs when FAIRLEAD_SCHEMAS names them, else ours. Cluster API gets one version only,
 * because the lab has none of its conversion webhooks.
 */
export function clusterApiCrds(capiVersion: CapiVersion = 'v1beta2'): object[] {
  return allDefinitions().map((definition) => {
    if (definition.spec.group !== capiGroup) return definition;
    const versions = definition.spec.versions
      .filter(({ name }) => name === capiVersion)
      .map((version) => ({ ...version, storage: true }));
    return { ...definition, spec: { ...definition.spec, versions } };
  });
}
