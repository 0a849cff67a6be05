/** Cluster API's and CAPH's objects, trimmed to what we read, in any version that is served. */
import * as z from 'zod';
import { keyOf } from '../../kube/resource.ts';
import type { KubeObject } from '../../kube/resource.ts';
import { parseAddress } from '../../net/address.ts';
import type { Family } from '../../net/address.ts';

export const modeAnnotation = 'fairlead.dev/control-plane-load-balancer';
export const targetsAnnotation = 'fairlead.dev/targets';
export const ownershipAnnotation = 'fairlead.dev/owned';
export const haltedAnnotation = 'fairlead.dev/halted';
export const finalizer = 'fairlead.dev/control-plane-load-balancer';
export const proxyProtocolAnnotation =
  'capi.syself.com/proxy-protocol-for-controlplane-loadbalancer';
export const httpCheckAnnotation =
  'capi.syself.com/http-health-check-for-controlplane-loadbalancer';

/** Go programs write an empty string or a zero for a value that is not set. */
const text = z.string().min(1).optional().catch(undefined);
const positive = z.number().positive().optional().catch(undefined);
const reference = z.object({ kind: text, name: text, namespace: text }).optional().catch(undefined);
const conditions = z.array(z.looseObject({ type: z.string(), status: z.string() })).catch(() => []);

export type RawCondition = z.infer<typeof conditions>[number];

const loadBalancerSpec = z.object({
  enabled: z.boolean().default(true),
  name: text,
  region: text,
  type: z.string().default('lb11'),
  algorithm: z.string().default('round_robin'),
  port: z.number().default(6443),
  enableProxyProtocol: z.boolean().default(false),
  targetAddressFamily: z.enum(['dualstack', 'ipv4', 'ipv6']).default('dualstack'),
  extraServices: z
    .array(
      z.object({
        protocol: z.string().default('tcp'),
        listenPort: positive,
        destinationPort: positive,
      }),
    )
    .default([]),
  healthCheck: z
    .object({
      protocol: z.string().default('tcp'),
      port: positive,
      intervalSeconds: positive,
      timeoutSeconds: positive,
      retries: positive,
      path: text,
      domain: text,
      response: text,
      statusCodes: z.array(z.string()).optional(),
    })
    .optional(),
});

export type LoadBalancerSpec = z.infer<typeof loadBalancerSpec>;

const hetznerClusterSpec = z.object({
  // Without the block its defaults do not apply, and CAPH takes the balancer for turned off.
  controlPlaneLoadBalancer: loadBalancerSpec.prefault({ enabled: false }),
  controlPlaneEndpoint: z.object({ host: text, port: positive }).prefault({}),
  hcloudNetwork: z.object({ enabled: z.boolean().default(false) }).prefault({}),
  hetznerSecretRef: z
    .object({
      name: z.string().default('hetzner'),
      key: z.object({ hcloudToken: text }).prefault({}),
    })
    .prefault({}),
});

const hetznerClusterStatus = z.object({
  controlPlaneLoadBalancer: z.looseObject({ id: positive }).optional().catch(undefined),
  networkStatus: z.object({ id: positive }).optional().catch(undefined),
  conditions,
  v1beta2: z.object({ conditions }).optional().catch(undefined),
});

export interface HetznerCluster {
  namespace: string;
  name: string;
  uid: string;
  generation: number;
  deleting: boolean;
  paused: boolean;
  finalizers: string[];
  /** Ours only. */
  annotations: Record<string, string | undefined>;
  spec: z.infer<typeof hetznerClusterSpec>;
  /** Why `spec` holds defaults in place of what the user wrote. */
  unreadable: string | undefined;
  status: z.infer<typeof hetznerClusterStatus>;
}

export interface RawObject extends KubeObject {
  spec?: unknown;
  status?: unknown;
}

function isPaused({ metadata: { annotations = {} } }: RawObject): boolean {
  // clusterctl deletes the originals after a move, and their balancers live on.
  return ['cluster.x-k8s.io/paused', 'clusterctl.cluster.x-k8s.io/delete-for-move'].some(
    (name) => name in annotations,
  );
}

/** Reads an object whose fields all have fallbacks. */
function read<T>(schema: z.ZodType<T>, value: unknown): T {
  return schema.safeParse(value).data ?? schema.parse({});
}

export function trimHetznerCluster(raw: RawObject): HetznerCluster {
  const { namespace = '', name, uid, generation = 0, ...metadata } = raw.metadata;
  const issue = hetznerClusterSpec.safeParse(raw.spec ?? {}).error?.issues[0];
  const annotations = Object.entries(metadata.annotations ?? {});
  return {
    namespace,
    name,
    uid,
    generation,
    deleting: metadata.deletionTimestamp !== undefined,
    paused: isPaused(raw),
    finalizers: metadata.finalizers ?? [],
    annotations: Object.fromEntries(annotations.filter(([key]) => key.startsWith('fairlead.dev/'))),
    spec: read(hetznerClusterSpec, raw.spec),
    unreadable: issue && `spec.${issue.path.join('.')}: ${issue.message}`,
    status: read(hetznerClusterStatus, raw.status),
  };
}

const clusterSpec = z.object({
  paused: z.boolean().catch(false),
  infrastructureRef: reference,
  controlPlaneRef: reference,
});

export interface Cluster {
  key: string;
  /** The key of its HetznerCluster. */
  infrastructure: string;
  paused: boolean;
  kubeadm: boolean;
}

export function trimCluster(raw: RawObject): Cluster | undefined {
  const { paused, infrastructureRef: ref, controlPlaneRef } = read(clusterSpec, raw.spec);
  if (ref?.kind !== 'HetznerCluster' || !ref.name) return undefined;
  return {
    key: keyOf(raw.metadata),
    infrastructure: keyOf({ namespace: raw.metadata.namespace, name: ref.name }),
    paused: paused || isPaused(raw),
    kubeadm: controlPlaneRef?.kind === 'KubeadmControlPlane',
  };
}

const machineSpec = z.object({ clusterName: text, infrastructureRef: reference });
const machineStatus = z.object({
  conditions,
  v1beta2: z.object({ conditions }).optional().catch(undefined),
});

export interface Machine {
  name: string;
  /** The key of its Cluster. */
  cluster: string;
  infrastructure: { kind: string; key: string };
  controlPlane: boolean;
  deleting: boolean;
  paused: boolean;
  apiServerHealthy: boolean;
}

export function trimMachine(raw: RawObject): Machine {
  const { namespace, name, labels = {}, deletionTimestamp } = raw.metadata;
  const { clusterName = '', infrastructureRef: ref } = read(machineSpec, raw.spec);
  const status = read(machineStatus, raw.status);
  const health = [...status.conditions, ...(status.v1beta2?.conditions ?? [])].find(
    ({ type }) => type === 'APIServerPodHealthy',
  );
  return {
    name,
    cluster: keyOf({ namespace, name: clusterName }),
    infrastructure: { kind: ref?.kind ?? '', key: keyOf({ namespace, name: ref?.name ?? '' }) },
    controlPlane: 'cluster.x-k8s.io/control-plane' in labels,
    deleting: deletionTimestamp !== undefined,
    paused: isPaused(raw),
    apiServerHealthy: health?.status === 'True',
  };
}

/** An HCloudMachine or a HetznerBareMetalMachine. */
export interface InfrastructureMachine {
  name: string;
  deleting: boolean;
  paused: boolean;
  providerId: string | undefined;
  /** The key of its HetznerBareMetalHost. */
  host: string | undefined;
  acceptsProxyProtocol: boolean;
  answersHttpCheck: boolean;
}

const infrastructureSpec = z.object({ providerID: text });

export function trimInfrastructureMachine(raw: RawObject): InfrastructureMachine {
  const { namespace, name, annotations = {}, deletionTimestamp } = raw.metadata;
  // The namespace in the annotation is ignored, as CAPH ignores it.
  const host = annotations['infrastructure.cluster.x-k8s.io/HetznerBareMetalHost']
    ?.split('/')
    .pop();
  return {
    name,
    deleting: deletionTimestamp !== undefined,
    paused: isPaused(raw),
    providerId: read(infrastructureSpec, raw.spec).providerID,
    host: host ? keyOf({ namespace, name: host }) : undefined,
    acceptsProxyProtocol: annotations[proxyProtocolAnnotation] === 'true',
    answersHttpCheck: annotations[httpCheckAnnotation] === 'true',
  };
}

export interface Host {
  name: string;
  consumer: string | undefined;
  ipv4: string | undefined;
  ipv6: string | undefined;
}

const hostAddresses = z.object({ ipv4: text, ipv6: text });
const hostSpec = z.object({ consumerRef: reference, status: z.unknown().optional() });

export function trimHost(raw: RawObject): Host {
  const spec = read(hostSpec, raw.spec);
  // v1beta1 keeps them in spec.status. A server without IPv6 has the text "1" there.
  const addresses = read(hostAddresses, spec.status ?? raw.status);
  const address = (family: Family): string | undefined => {
    const parsed = parseAddress(addresses[family] ?? '');
    return parsed?.family === family ? parsed.text : undefined;
  };
  return {
    name: raw.metadata.name,
    consumer: spec.consumerRef?.name,
    ipv4: address('ipv4'),
    ipv6: address('ipv6'),
  };
}
