/** Writes the objects that Cluster API and CAPH would write for one workload cluster. */
import { namespaces, secrets } from '../../src/kube/builtin.ts';
import { isConflict } from '../../src/kube/errors.ts';
import type { KubeObject, Resource } from '../../src/kube/resource.ts';
import type { LabCluster } from '../cluster/cluster.ts';
import { caphGroup, capiGroup } from './crds.ts';
import type { CapiVersion } from './crds.ts';
import type { CloudProject } from './project.ts';
import type { StoredBalancer } from './state.ts';
import { targetName } from './wire.ts';

type Fields = Record<string, unknown>;
type AnyObject = KubeObject & { spec?: Fields; status?: Fields };

export interface WorkloadOptions {
  name: string;
  namespace?: string;
  token: string;
  /** Null leaves the annotation out. */
  mode?: string | null;
  /** Merged into spec.controlPlaneLoadBalancer. */
  balancer?: Fields;
  spec?: Fields;
  controlPlaneKind?: string;
  paused?: boolean;
  capiVersion?: CapiVersion;
}

export interface MachineOptions {
  worker?: boolean;
  healthy?: boolean;
  annotations?: Record<string, string>;
}

export class Workload {
  readonly name: string;
  readonly namespace: string;

  constructor(
    private readonly cluster: Pick<LabCluster, 'api'>,
    readonly project: CloudProject,
    private readonly options: WorkloadOptions,
  ) {
    this.name = options.name;
    this.namespace = options.namespace ?? options.name;
  }

  async create(): Promise<this> {
    const { name, namespace } = this;
    const { token, mode = 'replace', balancer, spec, paused } = this.options;
    const { api } = this.cluster;
    await api.create(namespaces, { metadata: { name: namespace } }).catch((error: unknown) => {
      if (!isConflict(error)) throw error;
    });
    await api.create(secrets, { metadata: { name, namespace }, stringData: { hcloud: token } });
    const controlPlaneKind = this.options.controlPlaneKind ?? 'KubeadmControlPlane';
    await this.add('Cluster', name, {
      paused,
      infrastructureRef: this.reference(caphGroup, 'HetznerCluster', name),
      controlPlaneRef: this.reference(`controlplane.${capiGroup}`, controlPlaneKind, name),
    });
    const annotations = mode === null ? {} : { 'fairlead.dev/control-plane-load-balancer': mode };
    const hetznerCluster = {
      controlPlaneRegions: ['fsn1'],
      sshKeys: {},
      hetznerSecretRef: { name, key: { hcloudToken: 'hcloud' } },
      controlPlaneLoadBalancer: { region: 'fsn1', ...balancer },
      ...spec,
    };
    await this.add('HetznerCluster', name, hetznerCluster, { annotations });
    return this;
  }

  /** Its addresses count as the project owner's. CAPH writes "1" for a server without IPv6. */
  async addMetal(
    name: string,
    { ipv4, ipv6 = '1', ...options }: MachineOptions & { ipv4?: string; ipv6?: string },
  ): Promise<void> {
    for (const address of [ipv4, ipv6]) if (address) this.project.ownedAddresses.add(address);
    await this.add('HetznerBareMetalHost', `${name}-host`, {
      serverID: 1,
      consumerRef: { kind: 'HetznerBareMetalMachine', name, namespace: this.namespace },
      status: { ipv4, ipv6, errorCount: 0, hetznerClusterRef: this.name },
    });
    const annotations = {
      [`${caphGroup}/HetznerBareMetalHost`]: `${this.namespace}/${name}-host`,
      ...options.annotations,
    };
    const spec = { installImage: { image: {}, partitions: [] } };
    await this.add('HetznerBareMetalMachine', name, spec, { annotations });
    await this.addMachine('HetznerBareMetalMachine', name, options);
  }

  /** Returns the server's id. */
  async addCloud(
    name: string,
    options: MachineOptions & { server?: number } = {},
  ): Promise<number> {
    const { server = this.project.addServer(), annotations } = options;
    const spec = { type: 'cx23', providerID: `hcloud://${server}` };
    await this.add('HCloudMachine', name, spec, { annotations });
    await this.addMachine('HCloudMachine', name, options);
    return server;
  }

  setHealthy(machine: string, healthy: boolean): Promise<void> {
    const condition = {
      type: 'APIServerPodHealthy',
      status: healthy ? 'True' : 'False',
      reason: 'Observed',
      message: 'Set by the lab',
      lastTransitionTime: '2026-01-01T00:00:00Z',
    };
    return this.patch('Machine', machine, { status: { conditions: [condition] } }, 'status');
  }

  setBalancer(fields: Fields): Promise<void> {
    return this.patch('HetznerCluster', this.name, { spec: { controlPlaneLoadBalancer: fields } });
  }

  async setToken(token: string): Promise<void> {
    await this.patch('Secret', this.name, { stringData: { hcloud: token } });
  }

  get(kind = 'HetznerCluster', name = this.name): Promise<AnyObject | undefined> {
    return this.cluster.api.get(this.resource(kind), { namespace: this.namespace, name });
  }

  async patch(kind: string, name: string, patch: Fields, subresource?: 'status'): Promise<void> {
    await this.cluster.api.patch(this.resource(kind), await this.target(kind, name), patch, {
      subresource,
    });
  }

  async delete(kind = 'HetznerCluster', name = this.name): Promise<void> {
    await this.cluster.api.delete(this.resource(kind), await this.target(kind, name));
  }

  /** The balancer that carries either mode's label for this cluster. */
  balancer(): StoredBalancer | undefined {
    return [...this.project.balancers.values()].find(
      ({ labels }) =>
        labels[`caph-cluster-${this.name}`] === 'owned' ||
        labels['fairlead.dev/cluster'] === this.name,
    );
  }

  /** What Hetzner has: server numbers and addresses, sorted. */
  targets(): string[] | undefined {
    return this.balancer()?.targets.map(targetName).sort();
  }

  private async target(
    kind: string,
    name: string,
  ): Promise<{ namespace: string; name: string; uid: string }> {
    const object = await this.get(kind, name);
    if (!object) throw new Error(`there is no ${kind} ${name}`);
    return { namespace: this.namespace, name, uid: object.metadata.uid };
  }

  private async addMachine(kind: string, name: string, options: MachineOptions): Promise<void> {
    const spec = {
      clusterName: this.name,
      bootstrap: { dataSecretName: name },
      infrastructureRef: this.reference(caphGroup, kind, name),
    };
    const labels = options.worker ? {} : { [`${capiGroup}/control-plane`]: '' };
    await this.add('Machine', name, spec, { labels });
    if (options.healthy ?? true) await this.setHealthy(name, true);
  }

  private async add(
    kind: string,
    name: string,
    spec: Fields,
    metadata: Fields = {},
  ): Promise<void> {
    const { namespace } = this;
    await this.cluster.api.create(this.resource(kind), {
      metadata: { name, namespace, ...metadata },
      spec,
    });
  }

  private reference(group: string, kind: string, name: string): Fields {
    return this.options.capiVersion === 'v1beta1'
      ? { apiVersion: `${group}/v1beta1`, kind, name }
      : { apiGroup: group, kind, name };
  }

  private resource(kind: string): Resource<AnyObject> {
    const plural = `${kind.toLowerCase()}s`;
    if (kind === 'Secret') return { apiVersion: 'v1', kind, plural };
    const apiVersion = ['Cluster', 'Machine'].includes(kind)
      ? `${capiGroup}/${this.options.capiVersion ?? 'v1beta2'}`
      : `${caphGroup}/v1beta1`;
    return { apiVersion, kind, plural };
  }
}
